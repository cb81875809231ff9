//go:build e2e

// Package e2e tests the built binary against real servers. Run it with `make e2e`.
package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/e2e/rig"
	"github.com/computing-unit-exporter/computing-unit-exporter/internal/fixture"
)

// inBothModes runs a test once fed by watches and once listing on each scrape.
func inBothModes(t *testing.T, test func(t *testing.T, mode string)) {
	t.Parallel()
	for _, mode := range []string{watchMode, "--no-kube.watch"} {
		t.Run(strings.TrimLeft(mode, "-"), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

const watchMode = "--kube.watch"

func TestPrometheusFollowsTheCluster(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		cluster := rig.StartCluster(t)
		cluster.InstallPoolCRD()
		cluster.Apply(fixture.Pool("general", `{"cpu": 8}`, `{"cpu": "1750m"}`), fixture.Pool("broken", `{"cpu": "1e-1000000000"}`, `{"cpu": "700m"}`))
		cluster.SetNode("a", corev1.ConditionTrue)
		stranger := fixture.Unit("units", 9, "a")
		stranger.Labels["type"] = "other"
		cluster.CreateUnits(fixture.Unit("units", 1, "a"), fixture.Unit("units", 2, "a"), stranger)

		exporter := rig.StartExporter(t, "--kubeconfig", cluster.Kubeconfig, "--log.level=debug", mode)
		exporter.AwaitURL(t, exporter.URL+"/-/ready") // with no scrape yet
		prometheus := rig.StartPrometheus(t, "prometheus", rig.ScrapeConfig(exporter.Address, 2*time.Second))
		await := func(what string, holds func(fixture.Scrape) bool) {
			t.Helper()
			rig.Eventually(t, time.Minute, what, func() bool { return holds(prometheus.Query(`{job="computing-unit-exporter"}`)) })
		}
		first, second := fixture.Name(1), fixture.Name(2)
		cores := func(s fixture.Scrape, pool, kind string) float64 {
			return s.Value("karpenter_nodepool_cpu_cores", "nodepool="+pool, "kind="+kind)
		}

		await("two healthy units and the pools", func(s fixture.Scrape) bool {
			return s.Verdict(first) == "Running/none" && s.Value("computing_units") == 2 &&
				cores(s, "general", "used") == 1.75 && cores(s, "general", "limit") == 8 &&
				cores(s, "broken", "used") == 0.7 && cores(s, "broken", "limit") == fixture.Absent &&
				s.Value("karpenter_nodepool_invalid_quantities") == 1
		})
		cluster.ChangeUnit("units", 1, fixture.OOMLoop(3))
		await("the OOM loop", func(s fixture.Scrape) bool {
			return s.Verdict(first) == "Failed/oom_crash_loop" && s.Value("unit_oom_restarts", "label_cuid=1") == 3 &&
				s.Value("computing_unit_oom_kills_total") == 1
		})
		cluster.DeleteUnit("units", 1, 30)
		await("the deletion", func(s fixture.Scrape) bool {
			return s.Verdict(first) == "Terminating/none" && s.Value("computing_unit_deletion_deadline_timestamp_seconds") > 0
		})
		cluster.DeleteUnit("units", 1, 0)
		await("the unit's series to vanish", func(s fixture.Scrape) bool {
			return s.Verdict(second) != "" && len(prometheus.Query(`{pod="`+first+`"}`)) == 0
		})
		cluster.SetNode("a", corev1.ConditionUnknown)
		await("the lost node", func(s fixture.Scrape) bool { return s.Verdict(second) == "Unknown/node_unreachable" })
		cluster.Apply(fixture.Pool("general", `{"cpu": "16"}`, `{"cpu": "1750m"}`))
		await("the new limit", func(s fixture.Scrape) bool { return cores(s, "general", "limit") == 16 })
		cluster.DeleteUnit("units", 2, 30)
		await("one loss, and none for the owner's delete", func(s fixture.Scrape) bool {
			return s.Value("computing_unit_losses_total") == 1 && s.Value("computing_unit_losses_total", "reason_code=node_unreachable") == 1
		})

		exporter.Scrape() // checks for leaks
		code, text := rig.Get(exporter.URL + "/metrics")
		if code != http.StatusOK {
			t.Fatal(text)
		}
		rig.Run(t, text, "promtool", "check", "metrics")
		if code := exporter.Terminate(); code != 0 {
			t.Errorf("exit code %d on SIGTERM", code)
		}

		restarted := rig.StartExporter(t, "--kubeconfig", cluster.Kubeconfig, mode)
		s := restarted.AwaitScrape(time.Minute, "all sources", allUp)
		if s.Verdict(second) != "Terminating/node_unreachable" || s.Value("computing_unit_losses_total") != 0 {
			t.Errorf("a restart counted what was already so: %v", s.Select("computing_unit_losses_total"))
		}
	})
}

// allUp holds when every source that the cluster has is current.
func allUp(s fixture.Scrape) bool {
	return len(s.Select("computing_unit_exporter_source_up")) == int(s.Value("computing_unit_exporter_source_up"))
}
