package cluster

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/computing-unit-exporter/computing-unit-exporter/internal/explain"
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
		"never ends": {func(r *http.Request) (*http.Response, error) {
			body, writer := io.Pipe()
			context.AfterFunc(r.Context(), func() { _ = writer.CloseWithError(r.Context().Err()) })
			return answer(body)
		}, time.Minute, "no answer in time"},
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
					if r.URL.Query().Has("watch") {
						return c.watch(r)
					}
					if lists.Add(1) > 1 {
						return nil, io.ErrClosedPipe
					}
					return saying(`{"kind": "PodList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}}`)(r)
				})
				var log bytes.Buffer
				_, sinks := explain.NewSurvey()
				source, err := New(&rest.Config{Host: "http://api.invalid", Transport: server},
					sink.Selection{Labels: labels.Everything()}, sink.Sinks{Pods: sinks.Pods}, slog.New(slog.NewTextHandler(&log, nil)))
				if err != nil {
					t.Fatal(err)
				}
				ctx, stop := context.WithCancel(t.Context())
				var watching sync.WaitGroup
				watching.Go(func() { source.Watch(ctx) })
				time.Sleep(c.within)
				synctest.Wait()
				current := source.pods[0].current.Load()
				stop()
				watching.Wait()
				if current || strings.Count(log.String(), "cannot watch pods") != 1 || !strings.Contains(log.String(), c.want) || strings.Contains(log.String(), fixture.Secret) {
					t.Errorf("current is %v; want %q once in:\n%s", current, c.want, &log)
				}
			})
		})
	}
}
