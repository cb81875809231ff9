package cluster

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/computing-unit-exporter/computing-unit-exporter/collector"
	"github.com/computing-unit-exporter/computing-unit-exporter/internal/fixture"
	"github.com/computing-unit-exporter/computing-unit-exporter/internal/sink"
)

// These tests give the answers that a real server cannot be made to give. The rest are in e2e.

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func answer(body io.Reader) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
}

func saying(text string) roundTrip {
	return func(*http.Request) (*http.Response, error) { return answer(strings.NewReader(text)) }
}

func stallingAfter(text string) roundTrip {
	return func(r *http.Request) (*http.Response, error) {
		body, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { _ = writer.CloseWithError(os.ErrDeadlineExceeded) }) // client-go takes this for a normal end
		return answer(io.MultiReader(strings.NewReader(text), body))
	}
}

// watchFor watches the server's pods for a while, and returns the scrape and the log.
func watchFor(t *testing.T, span time.Duration, server roundTrip) (fixture.Scrape, string) {
	var log bytes.Buffer
	units, _ := collector.New(collector.Options{})
	source, err := New(&rest.Config{Host: "http://api.invalid", WrapTransport: func(http.RoundTripper) http.RoundTripper { return server }},
		sink.Selection{Labels: labels.Everything()}, sink.Sinks{Pods: units.Pods}, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { source.Watch(ctx) })
	time.Sleep(span)
	synctest.Wait()
	scrape := httptest.NewRecorder()
	(&collector.Handler{Collector: units}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
	stop()
	watching.Wait()
	return fixture.ParseScrape(t, scrape.Body.String()), log.String()
}

func TestAStreamedListCountsOnlyIfItEnds(t *testing.T) {
	const (
		added    = `{"type": "ADDED", "object": {"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "streamed"}}}`
		bookmark = `{"type": "BOOKMARK", "object": {"kind": "Pod", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}}}`
		page     = `{"kind": "PodList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"name": "paged"}}]}`
	)
	end := strings.Replace(bookmark, `"1"`, `"1", "annotations": {"k8s.io/initial-events-end": "true"}`, 1)
	for name, c := range map[string]struct {
		stream roundTrip
		want   string
	}{
		"ends":            {stallingAfter(added + end), "streamed"},
		"is cut off":      {saying(added), "paged"},
		"is a mere watch": {stallingAfter(added + bookmark), "paged"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, log := watchFor(t, 10*time.Second, func(r *http.Request) (*http.Response, error) {
					switch query := r.URL.Query(); {
					case query.Has("sendInitialEvents"):
						return c.stream(r)
					case query.Has("watch"):
						return stallingAfter("")(r)
					}
					return saying(page)(r)
				})
				if s.Verdict(c.want) == "" || s.Value("computing_units") != 1 || log != "" {
					t.Errorf("want only the %s unit, got %v\n%s", c.want, s.Select("computing_unit_status"), log)
				}
			})
		})
	}
}

func TestAWatchThatDeliversNothingIsNotCurrent(t *testing.T) {
	for name, c := range map[string]struct {
		watch  roundTrip
		within time.Duration
		want   string
	}{
		"never opens": {func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}, 15 * time.Second, "no answer in time"},
		"never ends":   {stallingAfter(""), time.Minute, "no answer in time"},
		"is dropped":   {func(*http.Request) (*http.Response, error) { return nil, io.EOF }, 2 * time.Second, "lost the connection"},
		"ends at once": {saying(""), 15 * time.Second, "lost the connection"},
		"is garbled":   {saying(`{"type": "ADDED", "object": {"env": "` + fixture.Secret + `"}}`), 0, "lost the connection"},
		"has expired": {saying(`{"type": "ERROR", "object": {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 410, "reason": "Expired"}}`),
			0, "410 Gone"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var lists atomic.Int32
				server := roundTrip(func(r *http.Request) (*http.Response, error) {
					if r.URL.Query().Has("sendInitialEvents") {
						return nil, io.ErrClosedPipe
					}
					if r.URL.Query().Has("watch") {
						return c.watch(r)
					}
					if lists.Add(1) > 1 {
						return nil, io.ErrClosedPipe
					}
					return saying(`{"kind": "PodList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}}`)(r)
				})
				s, log := watchFor(t, c.within, server)
				if s.Up("pods") != 0 || strings.Count(log, "cannot watch pods") != 1 || !strings.Contains(log, c.want) || strings.Contains(log, fixture.Secret) {
					t.Errorf("source_up is %v; want %q once in:\n%s", s.Up("pods"), c.want, log)
				}
			})
		})
	}
}
