//go:build e2e

package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/computing-unit-exporter/computing-unit-exporter/e2e/rig"
	"github.com/computing-unit-exporter/computing-unit-exporter/internal/fixture"
)

var (
	chartDir     = rig.Path("deploy", "chart")
	texeraValues = rig.Path("deploy", "examples", "texera.yaml")
)

func TestChartRenders(t *testing.T) {
	t.Parallel()
	rig.Run(t, "", "helm", "lint", "--strict", chartDir)
	rig.Run(t, "", "helm", "lint", "--strict", chartDir, "--values", texeraValues)

	manifests := rig.Run(t, "", "helm", "template", "computing-unit-exporter", chartDir,
		"--namespace", "monitoring", "--values", rig.Path("deploy", "install-values.yaml"))
	if diff := cmp.Diff(manifests, shipped(t, "install.yaml")); diff != "" {
		t.Errorf("deploy/install.yaml is out of date; run `make manifests` (-want +got):\n%s", diff)
	}

	for setting, named := range map[string]string{
		"replicaCount=2":                    "replicaCount",
		"replicas=-1":                       "replicas",
		"namespaces=units":                  "namespaces",
		"namespaces={Not_A_Name}":           "namespaces",
		"kube.node=false":                   "node",
		"log.level=loud":                    "level",
		"web.port=80":                       "port",
		"image.repository=":                 "repository",
		"serviceMonitor.interval=30":        "interval",
		"prometheusRule.runbookURL=runbook": "runbookURL",
	} {
		out, err := exec.Command(rig.Tool(t, "helm"), "template", chartDir, "--set", setting).CombinedOutput()
		if err == nil || !strings.Contains(string(out), "schema") || !strings.Contains(string(out), named) {
			t.Errorf("--set %s: want the schema to refuse %s, got %v: %.300s", setting, named, err, out)
		}
	}
}

// A release is the chart, installed in a namespace of its own that enforces the restricted level.
type release struct {
	*testing.T
	cluster   *rig.Cluster
	namespace string
}

const releaseName = "computing-unit-exporter"

func newRelease(t *testing.T, cluster *rig.Cluster, namespace string) release {
	cluster.CreateNamespace(namespace)
	cluster.Kubectl("", "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	return release{t, cluster, namespace}
}

// install returns the chart's notes.
func (r release) install(args ...string) string {
	r.Helper()
	return rig.Run(r, "", "helm", append(args, "install", releaseName, chartDir, "--kubeconfig", r.cluster.Kubeconfig, "--namespace", r.namespace)...)
}

func installed[T any](r release, kind string) (object T) {
	r.Helper()
	rig.Must(r, json.Unmarshal([]byte(r.cluster.Kubectl("", "get", kind, releaseName, "-n", r.namespace, "-o", "json")), &object))
	return object
}

// pod creates the Deployment's pod, as its controller would.
func (r release) pod() *corev1.Pod {
	r.Helper()
	template := installed[appsv1.Deployment](r, "deployment").Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.GenerateName = "exporter-"
	pods := r.cluster.Core.Pods(r.namespace)

	loose := pod.DeepCopy()
	loose.Spec.Containers[0].SecurityContext = nil
	r.cluster.APIServer.Await(r, func() bool {
		_, err := pods.Create(r.Context(), loose, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && strings.Contains(err.Error(), `violates PodSecurity "restricted`)
	})
	pod, err := pods.Create(r.Context(), pod, metav1.CreateOptions{})
	rig.Must(r, err)

	service := installed[corev1.Service](r, "service")
	r.wantSelected("Service", service.Spec.Selector, pod.Labels)
	if port := pod.Spec.Containers[0].Ports[0]; service.Spec.Ports[0].TargetPort.StrVal != port.Name {
		r.Errorf("the Service misses port %v", port)
	}
	return pod
}

func (r release) wantSelected(by string, selector, labels map[string]string) {
	r.Helper()
	if len(selector) == 0 {
		r.Errorf("the %s has no selector", by)
	}
	for name, value := range selector {
		if labels[name] != value {
			r.Errorf("the %s selects %v, not %v", by, selector, labels)
		}
	}
}

// run starts the binary with the pod's arguments and token, but on loopback, and waits for the pod's probes to pass.
// secretDir stands in for the mounted Secret.
func (r release) run(secretDir string) (address string) {
	r.Helper()
	pod := r.pod()
	container := pod.Spec.Containers[0]
	address = rig.FreeAddress(r)
	args := slices.Clone(container.Args)
	listen := slices.Index(args, fmt.Sprintf("--web.listen-address=:%d", container.Ports[0].ContainerPort))
	if listen < 0 {
		r.Fatalf("%v does not listen on the container's port", args)
	}
	args[listen] = "--web.listen-address=" + address
	for _, mount := range container.VolumeMounts {
		for i := range args {
			args[i] = strings.Replace(args[i], mount.MountPath, secretDir, 1)
		}
	}
	kubeconfig := r.cluster.KubeconfigFor(r.cluster.Address, "token: "+r.cluster.Token(r.namespace, pod.Spec.ServiceAccountName))
	exporter := rig.Start(r, rig.Binary, append(args, "--kubeconfig="+kubeconfig)...)
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		if probe.HTTPGet != nil {
			exporter.AwaitURL(r, "http://"+address+probe.HTTPGet.Path)
			continue
		}
		exporter.Await(r, func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
	}
	return address
}

// wantServed waits for exactly these sources to be current, and checks which units are served.
func (r release) wantServed(client *http.Client, url string, sources, units int) fixture.Scrape {
	r.Helper()
	var scrape fixture.Scrape
	rig.Eventually(r, time.Minute, fmt.Sprint(sources, " current sources"), func() bool {
		response, err := client.Get(url + "/metrics")
		rig.Must(r, err)
		body, err := io.ReadAll(response.Body)
		rig.Must(r, err)
		rig.Must(r, response.Body.Close())
		scrape = fixture.ParseScrape(r, string(body))
		return len(scrape.Select("computing_unit_exporter_source_up")) == sources && scrape.Value("computing_unit_exporter_source_up") == float64(sources)
	})
	if got := scrape.Select("computing_unit_status"); len(got) != units {
		r.Errorf("want %d units, got %v", units, got)
	}
	return scrape
}

// wantRights checks all that the release's roles grant, each as "namespace/resource verbs".
func (r release) wantRights(want ...string) {
	r.Helper()
	var roles rbacv1.RoleList
	rig.Must(r, json.Unmarshal([]byte(r.cluster.Kubectl("", "get", "clusterroles,roles", "-A", "-o", "json",
		"--field-selector", "metadata.name="+releaseName+"-"+r.namespace)), &roles))
	var got []string
	for _, role := range roles.Items {
		for _, rule := range role.Rules {
			got = append(got, fmt.Sprintf("%s/%s %v", role.Namespace, strings.Join(rule.Resources, ","), rule.Verbs))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("rights (-want +got):\n%s", diff)
	}
}

func TestChartInstalls(t *testing.T) {
	t.Parallel()
	const texera = "texera-workflow-computing-unit-pool"
	cluster := rig.StartCluster(t)
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		cluster.Apply(strings.NewReplacer("karpenter.sh", "monitoring.coreos.com", "Cluster", "Namespaced",
			"NodePool", kind, "nodepools", strings.ToLower(kind)+"s").Replace(rig.PoolCRD))
	}
	cluster.InstallPoolCRD()
	cluster.Kubectl("", "wait", "--for=condition=Established", "crd", "--all")
	cluster.CreateUnits(fixture.Unit("a", 1, "n"), fixture.Unit("b", 2, "n"), fixture.Unit(texera, 3, "n"))

	t.Run("install.yaml", func(t *testing.T) {
		r := newRelease(t, cluster, "monitoring")
		cluster.Kubectl("", "apply", "-f", rig.Path("deploy", "install.yaml"))
		r.wantRights("/pods [list watch]", "/nodes [list watch]", "/nodepools [list watch]")
		r.wantServed(http.DefaultClient, "http://"+r.run(""), 3, 3)
	})

	t.Run("least rights", func(t *testing.T) {
		r := newRelease(t, cluster, "least")
		notes := r.install("--set", "namespaces={a,b},kube.watch=false,kube.nodes=false,kube.nodepools=false,unitLabels={name}",
			"--set", "selector=", "--set", "nodeSelector.pool=system,podLabels.team=ops")
		if !strings.Contains(notes, "every pod in a, b") {
			t.Errorf("notes:\n%s", notes)
		}
		r.wantRights("a/pods [list]", "b/pods [list]")
		scrape := r.wantServed(http.DefaultClient, "http://"+r.run(""), 1, 2)
		if scrape.Value("computing_unit_status", "label_name="+fixture.Name(1)) != 1 {
			t.Error("unitLabels did not reach the series")
		}
		if pod := r.pod(); pod.Spec.NodeSelector["pool"] != "system" || pod.Labels["team"] != "ops" {
			t.Errorf("values did not reach the pod: %v", pod)
		}
	})

	t.Run("Texera", func(t *testing.T) {
		r := newRelease(t, cluster, "stack")
		r.install("--values", texeraValues, "--set", "prometheusRule.runbookURL=https://wiki.invalid/units,serviceMonitor.endpoint.scheme=https")
		r.wantRights("/nodes [list watch]", "/nodepools [list watch]", texera+"/pods [list watch]")
		r.wantServed(http.DefaultClient, "http://"+r.run(""), 3, 1)

		type endpoint struct {
			Port, Scheme string
			HonorLabels  bool
		}
		monitor := installed[struct {
			Metadata metav1.ObjectMeta
			Spec     struct {
				Selector  metav1.LabelSelector
				Endpoints []endpoint
			}
		}](r, "servicemonitor")
		service := installed[corev1.Service](r, "service")
		r.wantSelected("ServiceMonitor", monitor.Spec.Selector.MatchLabels, service.Labels)
		if want := []endpoint{{service.Spec.Ports[0].Name, "https", true}}; !slices.Equal(monitor.Spec.Endpoints, want) {
			t.Errorf("endpoints: want %v, got %v", want, monitor.Spec.Endpoints)
		}

		rule := installed[struct {
			Metadata metav1.ObjectMeta
			Spec     json.RawMessage
		}](r, "prometheusrule")
		for _, labels := range []map[string]string{monitor.Metadata.Labels, rule.Metadata.Labels} {
			r.wantSelected("Prometheus", map[string]string{"release": "monitoring"}, labels)
		}
		annotations := strings.NewReplacer(
			"../../../deploy/chart/files/alerts.yaml", rig.WriteFile(t, "rules.json", string(rule.Spec)),
			"https://example.com/runbook.md", "https://wiki.invalid/units",
		).Replace(shipped(t, "../e2e/testdata/rules/annotations.yaml"))
		rig.Run(t, "", "promtool", "test", "rules", rig.WriteFile(t, "annotations.yaml", annotations))

		board := installed[corev1.ConfigMap](r, "configmap")
		r.wantSelected("sidecar", map[string]string{"grafana_dashboard": "1"}, board.Labels)
		if diff := cmp.Diff(strings.TrimSpace(shipped(t, "chart/files/dashboard.json")), strings.TrimSpace(board.Data["computing-units.json"])); diff != "" {
			t.Errorf("dashboard (-file +ConfigMap):\n%s", diff)
		}
	})

	t.Run("TLS and basic auth", func(t *testing.T) {
		r := newRelease(t, cluster, "guarded")
		r.install("--set", "web.existingSecret=web")
		config := guardedWebConfig(t, cluster, "password")
		address := r.run(filepath.Dir(config))

		roots, err := cert.NewPool(cluster.CertFile())
		rig.Must(t, err)
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
		r.wantServed(client, "https://prometheus:password@"+address, 3, 3)
		response, err := client.Get("https://" + address + "/metrics")
		rig.Must(t, err)
		rig.Must(t, response.Body.Close())
		if response.StatusCode != http.StatusUnauthorized {
			t.Errorf("without a password: %s", response.Status)
		}
	})
}
