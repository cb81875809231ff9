//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/computing-unit-exporter/computing-unit-exporter/e2e/rig"
)

var rulesFile = rig.Path("deploy", "chart", "files", "alerts.yaml")

// Times in this file are minutes since a story began. A span ends just before its second time.
const forever = 1000

// A fact is a series that every exporter of its cluster serves for a while.
type fact struct {
	metric, labels string
	value          float64
	from, to       float64
	cluster        string
	only           string // the one instance that serves it, if not all
}

// A replica is one exporter process, for as long as Prometheus scrapes it.
type replica struct {
	instance, cluster string
	labels            string // further target labels
	from, to          float64
}

// A firing is an alert that is silent before from, fires up to and including through, and is silent from over on.
type firing struct {
	labels              string
	from, through, over int
}

// A story lists every alert that fires in it: any other fails the test.
type story struct {
	name     string
	minutes  int
	facts    []fact
	replicas []replica // one that never stops, if nil
	want     []firing

	// Some stories cannot be told at every pace.
	needsMarkers, needsFastScrapes bool
}

// A pace is how a Prometheus is set up. Behind remote write there may be no staleness markers.
type pace struct {
	scrape, evaluation time.Duration
	markers            bool
}

type promtoolSeries struct {
	Series string `json:"series"`
	Values string `json:"values"`
}

type promtoolSample struct {
	Labels string  `json:"labels"`
	Value  float64 `json:"value"`
}

type promtoolCheck struct {
	Expr     string           `json:"expr"`
	EvalTime string           `json:"eval_time"`
	Samples  []promtoolSample `json:"exp_samples"`
}

type promtoolTest struct {
	Interval string           `json:"interval"`
	Series   []promtoolSeries `json:"input_series"`
	Checks   []promtoolCheck  `json:"promql_expr_test"`
}

type promtoolFile struct {
	RuleFiles  []string       `json:"rule_files"`
	Evaluation string         `json:"evaluation_interval"`
	Tests      []promtoolTest `json:"tests"`
}

// served returns the story's facts that r serves, and what every exporter serves.
func (s story) served(r replica) []fact {
	facts := []fact{{metric: "computing_unit_exporter_source_up", labels: `source="pods"`, value: 1, to: forever}}
	for code, responder := range map[string]string{
		"none": "", "completed": "", "oom_crash_loop": "owner", "oom_recovered": "owner",
		"crash_loop": "platform", "image_pull": "platform", "node_unreachable": "platform",
		"unschedulable": "platform", "not_ready": "platform", "disrupted": "platform",
	} {
		labels := fmt.Sprintf(`reason_code=%q,responder=%q,advice="Advice from %s."`, code, responder, r.instance)
		facts = append(facts, fact{metric: "computing_unit_reason_info", labels: labels, value: 1, to: forever})
	}
	for _, f := range s.facts {
		if f.cluster == r.cluster && (f.only == "" || f.only == r.instance) {
			facts = append(facts, f)
		}
	}
	return facts
}

// scrapes returns the series that a Prometheus at this pace stores.
func (s story) scrapes(p pace) (series []promtoolSeries) {
	replicas := s.replicas
	if replicas == nil {
		replicas = []replica{{instance: "a", to: forever}}
	}
	values := map[string][]string{}
	steps := int(time.Duration(s.minutes)*time.Minute/p.scrape) + 1
	for _, r := range replicas {
		target := fmt.Sprintf(`job="exporter",instance=%q,cluster=%q`, r.instance, r.cluster)
		for _, f := range s.served(r) {
			labels := slices.DeleteFunc([]string{f.labels, target, r.labels}, func(l string) bool { return l == "" })
			name := f.metric + "{" + strings.Join(labels, ",") + "}"
			// Prometheus does not store empty labels.
			name = strings.NewReplacer(`,cluster=""`, "", `,node=""`, "", `,responder=""`, "").Replace(name)
			if values[name] == nil {
				values[name] = slices.Repeat([]string{"_"}, steps)
			}
			for i := range steps {
				if at := float64(i) * p.scrape.Minutes(); at >= max(f.from, r.from) && at < min(f.to, r.to) {
					values[name][i] = fmt.Sprint(f.value)
				}
			}
		}
	}
	for name, v := range values {
		for i := len(v) - 1; p.markers && i > 0; i-- {
			if v[i] == "_" && v[i-1] != "_" {
				v[i] = "stale"
			}
		}
		series = append(series, promtoolSeries{name, strings.Join(v, " ")})
	}
	return series
}

// checks compares the whole set of firing alerts, every minute.
func (s story) checks() (checks []promtoolCheck) {
	for minute := 0; minute <= s.minutes; minute++ {
		check := promtoolCheck{Expr: `ALERTS{alertstate="firing"}`, EvalTime: fmt.Sprintf("%dm", minute)}
		for _, f := range s.want {
			alert := `ALERTS{alertstate="firing",` + f.labels + "}"
			switch {
			case minute >= f.from && minute <= f.through:
				check.Samples = append(check.Samples, promtoolSample{alert, 1})
			case minute > f.through && minute < f.over:
				check.Expr += " unless " + alert
			}
		}
		checks = append(checks, check)
	}
	return checks
}

func TestRules(t *testing.T) {
	t.Parallel()
	paces := []pace{
		{15 * time.Second, 30 * time.Second, true},
		{time.Minute, time.Minute, true},
		{30 * time.Second, time.Minute, false},
	}
	for _, promtool := range []string{"promtool", "promtool-2.42"} {
		t.Run(promtool, func(t *testing.T) {
			t.Parallel()
			rig.Run(t, "", promtool, "check", "rules", "--lint-fatal", rulesFile)
			rig.Run(t, "", promtool, "check", "config", rig.Path("deploy", "prometheus.yaml"))
			rig.Run(t, "", promtool, "test", "rules", "testdata/rules/annotations.yaml")
			for _, s := range stories() {
				t.Run(s.name, func(t *testing.T) {
					args := []string{"test", "rules"}
					for _, p := range paces {
						if (s.needsMarkers && !p.markers) || (s.needsFastScrapes && p.scrape > 15*time.Second) {
							continue
						}
						file, err := yaml.Marshal(promtoolFile{
							RuleFiles: []string{rulesFile}, Evaluation: fmt.Sprintf("%.0fs", p.evaluation.Seconds()),
							Tests: []promtoolTest{{fmt.Sprintf("%.0fs", p.scrape.Seconds()), s.scrapes(p), s.checks()}},
						})
						rig.Must(t, err)
						args = append(args, rig.WriteFile(t, fmt.Sprintf("scrape-%s.yaml", p.scrape), string(file)))
					}
					rig.Run(t, "", promtool, args...)
				})
			}
		})
	}
}
