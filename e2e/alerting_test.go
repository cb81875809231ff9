//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/e2e/rig"
	"github.com/computing-unit-exporter/computing-unit-exporter/internal/fixture"
	"github.com/computing-unit-exporter/computing-unit-exporter/status"
)

// speedUp makes a minute of the shipped files last two seconds.
const speedUp = 30

func shipped(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(rig.Path("deploy", path))
	rig.Must(t, err)
	return string(text)
}

// hurried divides every duration in a file by speedUp: literals, and the rules' "minutes * 60".
func hurried(text string) string {
	text = regexp.MustCompile(`\b\d+[smhd]\b`).ReplaceAllStringFunc(text, func(literal string) string {
		duration, _ := model.ParseDuration(literal) // the pattern admits nothing else
		return (duration / speedUp).String()
	})
	return strings.ReplaceAll(text, " * 60", fmt.Sprintf(" * 60 / %d", speedUp))
}

type notification struct {
	Receiver, Status string
	Alerts           []struct{ Labels, Annotations map[string]string }
}

func (n notification) String() string {
	var alerts []string
	for _, alert := range n.Alerts {
		alerts = append(alerts, alert.Labels["alertname"]+" "+alert.Labels["pod"]+alert.Labels["nodepool"])
	}
	slices.Sort(alerts)
	return fmt.Sprintf("%s to %s: %s", n.Status, n.Receiver, strings.Join(alerts, ", "))
}

// alertmanager runs the shipped example, with a webhook that keeps what it gets.
type alertmanager struct {
	address string

	mu       sync.Mutex
	received []notification
}

func startAlertmanager(t *testing.T) *alertmanager {
	a := &alertmanager{address: rig.FreeAddress(t)}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n notification
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil {
			t.Errorf("bad notification: %v", err)
			return
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.received = append(a.received, n)
	}))
	t.Cleanup(webhook.Close)
	config := strings.ReplaceAll(hurried(shipped(t, "alertmanager.yaml")), "http://notifier.invalid", webhook.URL)
	rig.Start(t, "alertmanager", "--config.file="+rig.WriteFile(t, "alertmanager.yaml", config), "--storage.path="+t.TempDir(),
		"--web.listen-address="+a.address, "--cluster.listen-address=",
	).AwaitURL(t, "http://"+a.address+"/-/ready")
	return a
}

func (a *alertmanager) notifications() []notification {
	a.mu.Lock()
	defer a.mu.Unlock()
	// On a busy machine, Prometheus's first scrape can take five hurried minutes.
	return slices.DeleteFunc(slices.Clone(a.received), func(n notification) bool {
		return n.Alerts[0].Labels["alertname"] == "ComputingUnitExporterBlind"
	})
}

func (a *alertmanager) await(t *testing.T, want string) notification {
	t.Helper()
	var found int
	rig.Eventually(t, 2*time.Minute, want, func() bool {
		found = slices.IndexFunc(a.notifications(), func(n notification) bool { return n.String() == want })
		return found >= 0
	})
	return a.notifications()[found]
}

// inhibited returns the sorted values of one label of the inhibited alerts.
func (a *alertmanager) inhibited(t *testing.T, label string) (values []string) {
	t.Helper()
	var alerts []struct{ Labels map[string]string }
	_, body := rig.Get("http://" + a.address + "/api/v2/alerts?active=false&unprocessed=false")
	rig.Must(t, json.Unmarshal([]byte(body), &alerts))
	for _, alert := range alerts {
		values = append(values, alert.Labels[label])
	}
	slices.Sort(values)
	return values
}

func TestAlertsReachTheWebhook(t *testing.T) {
	t.Parallel()
	cluster := rig.StartCluster(t)
	cluster.InstallPoolCRD()
	cluster.SetNode("sound", corev1.ConditionTrue)
	cluster.SetNode("doomed", corev1.ConditionTrue)
	cluster.CreateUnits(fixture.Unit("units", 1, "sound"), fixture.Unit("units", 2, "sound"),
		fixture.Unit("units", 3, "doomed"), fixture.Unit("units", 4, "doomed"), fixture.Unit("units", 5, "doomed"))
	first, second := rig.StartExporter(t, "--kubeconfig="+cluster.Kubeconfig), rig.StartExporter(t, "--kubeconfig="+cluster.Kubeconfig)
	manager := startAlertmanager(t)

	config := strings.NewReplacer(
		"chart/files/alerts.yaml", rig.WriteFile(t, "alerts.yaml", hurried(shipped(t, "chart/files/alerts.yaml"))),
		"computing-unit-exporter.monitoring.svc:10090", fmt.Sprintf("%q, %q", first.Address, second.Address),
	).Replace(hurried(shipped(t, "prometheus.yaml")))
	config += fmt.Sprintf("alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}\n", manager.address)
	prometheus := rig.StartPrometheus(t, "prometheus", config)
	prometheus.Await(t, func() bool { return len(prometheus.Query(`computing_unit_exporter_source_up == 1`)) == 6 })

	cluster.Apply(fixture.Pool("general", `{"cpu": "8"}`, `{"cpu": "7500m", "nodes": "2"}`))
	cluster.CreateUnits(fixture.Unit("units", 6, "", fixture.Unschedulable("4")))
	cluster.ChangeUnit("units", 1, fixture.OOMLoop(3))
	cluster.SetNode("doomed", corev1.ConditionUnknown)

	const (
		failed   = " to owner: ComputingUnitFailed computing-unit-1"
		lostNode = "firing to platform: ComputingUnitUnknown computing-unit-3, ComputingUnitUnknown computing-unit-4, ComputingUnitUnknown computing-unit-5"
		fullPool = "firing to platform: NodePoolBlockingUnits general"
	)
	alert := manager.await(t, "firing"+failed).Alerts[0]
	if diff := cmp.Diff(map[string]string{
		"alertname": "ComputingUnitFailed", "severity": "warning", "responder": "owner",
		"namespace": "units", "pod": "computing-unit-1", "label_cuid": "1", "reason_code": "oom_crash_loop",
	}, alert.Labels); diff != "" {
		t.Errorf("labels (-want +got):\n%s", diff)
	}
	if description := alert.Annotations["description"]; !strings.Contains(description, status.OOMCrashLoop.Advice()) {
		t.Errorf("no advice in %q", description)
	}
	manager.await(t, lostNode)
	manager.await(t, fullPool)

	first.Kill() // which must make no notification
	cluster.ChangeUnit("units", 1, fixture.Healthy)
	rig.Eventually(t, 2*time.Minute, "the full pool to inhibit its symptoms", func() bool {
		return slices.Equal(manager.inhibited(t, "alertname"), []string{"ComputingUnitStuck", "NodePoolNearLimit"})
	})
	manager.await(t, "resolved"+failed)
	time.Sleep(2 * time.Minute / speedUp) // past group_wait, by when a symptom would have been sent

	var got []string
	for _, n := range manager.notifications() {
		got = append(got, n.String())
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"firing" + failed, lostNode, fullPool, "resolved" + failed}, got); diff != "" {
		t.Errorf("notifications (-want +got):\n%s", diff)
	}
}

func TestAlertmanagerInhibitsOnlySymptoms(t *testing.T) {
	t.Parallel()
	manager := startAlertmanager(t)
	var alerts []model.Alert
	var want []string
	for _, c := range []struct {
		labels  string
		symptom bool
	}{
		{"ComputingUnitUnknown pod=a reason_code=node_unreachable", false},
		{"ComputingUnitFailed pod=a", true},
		{"ComputingUnitFailed pod=a cluster=other", false},
		{"ComputingUnitsLost reason_code=node_unreachable", true},
		{"ComputingUnitsLost reason_code=disrupted", false},
		{"ComputingUnitFailed pod=b", false},
		{"ComputingUnitOOMKilled pod=b", true},
		{"ComputingUnitOOMKilled pod=b namespace=other", false},
		{"NodePoolNotReady nodepool=p", false},
		{"ComputingUnitStuck pod=c reason_code=unschedulable", true},
		{"ComputingUnitStuck pod=c reason_code=unschedulable cluster=other", false},
		{"ComputingUnitStuck pod=d reason_code=none", false},
		{"NodePoolBlockingUnits nodepool=q cluster=third", false},
		{"NodePoolNearLimit nodepool=q cluster=third resource=cpu", true},
		{"NodePoolNearLimit nodepool=q cluster=third resource=memory", false},
		{"NodePoolNearLimit nodepool=r cluster=third resource=cpu", false},
	} {
		labels := model.LabelSet{"case": model.LabelValue(c.labels)}
		for pair := range strings.FieldsSeq("alertname=" + c.labels) {
			name, value, _ := strings.Cut(pair, "=")
			labels[model.LabelName(name)] = model.LabelValue(value)
		}
		alerts = append(alerts, model.Alert{Labels: labels})
		if c.symptom {
			want = append(want, c.labels)
		}
	}
	body, err := json.Marshal(alerts)
	rig.Must(t, err)
	response, err := http.Post("http://"+manager.address+"/api/v2/alerts", "application/json", strings.NewReader(string(body)))
	rig.Must(t, err)
	rig.Must(t, response.Body.Close())

	rig.Eventually(t, time.Minute, "a notification", func() bool { return len(manager.notifications()) > 0 })
	slices.Sort(want)
	if diff := cmp.Diff(want, manager.inhibited(t, "case")); diff != "" {
		t.Errorf("inhibited (-want +got):\n%s", diff)
	}
}
