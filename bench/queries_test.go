//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/e2e/rig"
)

// history is scraped once a second, which makes as many samples as an hour at the chart's interval.
const history = 2 * time.Minute

func measureQueries(t *testing.T, f *fleet) {
	exporter := rig.StartExporter(t, "--kubeconfig="+f.Kubeconfig)
	files := rig.Path("deploy", "chart", "files")
	prometheus := rig.StartPrometheus(t, "prometheus",
		rig.ScrapeConfig(exporter.Address, time.Second)+fmt.Sprintf("rule_files: [%q]\n", files+"/alerts.yaml"))
	// The alerts' own cost counts too, so wait until the failing units have set theirs off.
	rig.Eventually(t, 5*time.Minute, "the alerts", func() bool {
		f.churn()
		time.Sleep(5 * time.Second)
		return len(prometheus.Query(`ALERTS{alertname="ComputingUnitFailed"}`)) >= f.size/25
	})

	rows := []string{fmt.Sprintf("%d units, rules\tms", f.size)}
	result, err := prometheus.API.Rules(t.Context(), nil)
	rig.Must(t, err)
	for _, group := range result.Groups {
		var total float64
		for _, rule := range group.Rules {
			name, seconds := describe(rule)
			rows, total = append(rows, fmt.Sprintf("%s\t%.1f", name, 1000*seconds)), total+seconds
		}
		rows = append(rows, fmt.Sprintf("Group %s\t%.1f", group.Name, 1000*total))
	}
	printTable(t, rows...)
	measurePanels(t, prometheus, files+"/dashboard.json")
}

func describe(rule any) (name string, seconds float64) {
	if alert, ok := rule.(promapi.AlertingRule); ok {
		return alert.Name, alert.EvaluationTime
	}
	record := rule.(promapi.RecordingRule)
	return record.Name + " " + string(record.Labels["trouble"]), record.EvaluationTime
}

func measurePanels(t *testing.T, prometheus *rig.Prometheus, path string) {
	var board struct {
		Panels []struct {
			Title   string
			Targets []struct {
				Expr  string
				Range bool
			}
		}
	}
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	rig.Must(t, json.Unmarshal(text, &board))

	variables := strings.NewReplacer("$cluster", ".*", "$namespace", ".*", "$nodepool", ".*", "$__interval", "4s")
	rows := []string{"Dashboard panels\tms"}
	for _, panel := range board.Panels {
		target, now := panel.Targets[0], time.Now()
		span := promapi.Range{Start: now, End: now, Step: time.Second}
		if target.Range {
			span.Start = now.Add(-history)
		}
		var times []float64
		for range 5 {
			started := time.Now()
			_, _, _, err := prometheus.API.QueryRange(t.Context(), variables.Replace(target.Expr), span)
			rig.Must(t, err)
			times = append(times, time.Since(started).Seconds()*1000)
		}
		rows = append(rows, fmt.Sprintf("%s\t%.1f", panel.Title, median(times)))
	}
	printTable(t, rows...)
}
