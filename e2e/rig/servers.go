package rig

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/computing-unit-exporter/computing-unit-exporter/internal/fixture"
)

// Binary is the name under which `make build` puts the product among the tools.
const Binary = "computing-unit-exporter"

// Exporter is the built binary, serving.
type Exporter struct {
	*Process
	Address, URL string
	t            testing.TB
}

// StartExporter starts the binary and waits until it lives, not until it is ready.
func StartExporter(t testing.TB, args ...string) *Exporter {
	t.Helper()
	address := FreeAddress(t)
	e := &Exporter{Start(t, Binary, append(args, "--web.listen-address="+address)...), address, "http://" + address, t}
	e.AwaitURL(t, e.URL+"/-/healthy")
	return e
}

// Scrape fails the test unless the scrape is a valid 200 that, like the log, leaks nothing.
func (e *Exporter) Scrape() fixture.Scrape {
	e.t.Helper()
	code, body := Get(e.URL + "/metrics")
	if code != http.StatusOK {
		e.t.Fatalf("scrape: %d %s", code, body)
	}
	if strings.Contains(body, fixture.Secret) || strings.Contains(e.Log(), fixture.Secret) {
		e.t.Fatal("an env value, annotation or message reached the scrape or the log")
	}
	return fixture.ParseScrape(e.t, body)
}

// AwaitScrape returns the first scrape for which holds returns true.
func (e *Exporter) AwaitScrape(within time.Duration, what string, holds func(fixture.Scrape) bool) fixture.Scrape {
	e.t.Helper()
	var last fixture.Scrape
	Eventually(e.t, within, what, func() bool { last = e.Scrape(); return holds(last) })
	return last
}

// Prometheus is a running Prometheus.
type Prometheus struct {
	*Process
	URL string
	API promapi.API
	t   testing.TB
}

// PrometheusVersions names the tools of the oldest and the newest supported Prometheus.
var PrometheusVersions = []string{"prometheus-2.42", "prometheus"}

// StartPrometheus starts one of PrometheusVersions with the text of a configuration.
func StartPrometheus(t testing.TB, tool, config string, flags ...string) *Prometheus {
	t.Helper()
	address := FreeAddress(t)
	p := &Prometheus{URL: "http://" + address, t: t, Process: Start(t, tool, append(flags,
		"--config.file="+WriteFile(t, "prometheus.yaml", config), "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+address)...)}
	p.AwaitURL(t, p.URL+"/-/ready")
	client, err := api.NewClient(api.Config{Address: p.URL})
	Must(t, err)
	p.API = promapi.NewAPI(client)
	return p
}

// ScrapeConfig is a configuration that scrapes one address.
func ScrapeConfig(address string, interval time.Duration) string {
	return fmt.Sprintf(`scrape_configs:
- job_name: computing-unit-exporter
  honor_labels: true
  scrape_interval: %s
  static_configs: [{targets: [%q]}]
`, model.Duration(interval), address)
}

// Query runs an instant query that returns a vector.
func (p *Prometheus) Query(query string) fixture.Scrape {
	p.t.Helper()
	result, _, _, err := p.API.Query(p.t.Context(), query, time.Now())
	if err != nil {
		p.t.Fatalf("%s: %v", query, err)
	}
	return fixture.Scrape(result.(model.Vector))
}
