package collector

import (
	"bufio"
	"bytes"
	"context"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"golang.org/x/sync/singleflight"
)

const (
	defaultScrapeTimeout = 10 * time.Second // Prometheus's own default
	maxScrapeTimeout     = 2 * time.Minute
	// stalledClientTimeout frees what a client that stopped reading holds.
	stalledClientTimeout = time.Minute
	writeBufferSize      = 64 << 10
)

// Handler serves what a registry would gather from a Collector, but encodes and
// compresses only what changed since the last scrape. It always answers in the
// text format, which every Prometheus accepts.
type Handler struct {
	Collector *Collector
	// Also, if set, is served too. It must not include the Collector.
	Also prometheus.Gatherer
	// Refresh, if set, fills the Collector's feeds before each scrape. Scrapes that
	// overlap share one call. A scope must not count as current until it is refreshed.
	Refresh func(context.Context)

	refreshing singleflight.Group
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	blocks := h.refreshed(r)
	write := writePlain
	if acceptsGzip(r) {
		write = writeGzip
		w.Header().Set("Content-Encoding", "gzip")
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	w.Header().Set("Vary", "Accept-Encoding")

	// A failed write means that the client has gone: there is nobody to tell.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stalledClientTimeout))
	buffered := bufio.NewWriterSize(w, writeBufferSize)
	if write(buffered, blocks) == nil {
		_ = buffered.Flush()
	}
}

func (h *Handler) refreshed(r *http.Request) []*block {
	if h.Refresh == nil {
		return h.snapshot()
	}
	budget := refreshBudget(r)
	shared := h.refreshing.DoChan("", func() (any, error) {
		// It goes on if this client leaves, since others may be waiting for it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), budget)
		defer cancel()
		h.Refresh(ctx)
		return h.snapshot(), nil
	})
	select {
	case result := <-shared:
		return result.Val.([]*block)
	case <-time.After(budget):
		return h.snapshot()
	}
}

// refreshBudget leaves a fifth of the scrape's timeout to answer in.
func refreshBudget(r *http.Request) time.Duration {
	timeout, err := time.ParseDuration(r.Header.Get("X-Prometheus-Scrape-Timeout-Seconds") + "s")
	if err != nil || timeout <= 0 {
		timeout = defaultScrapeTimeout
	}
	return min(timeout, maxScrapeTimeout) * 4 / 5
}

func (h *Handler) snapshot() []*block {
	var others bytes.Buffer
	if h.Also != nil {
		families, _ := h.Also.Gather() // what could be gathered comes with the error
		for _, family := range families {
			_, _ = expfmt.MetricFamilyToText(&others, family) // a gathered family is valid
		}
	}

	c := h.Collector
	c.mu.Lock()
	defer c.mu.Unlock()
	c.textWanted = true
	c.summary.chunks[0].touch() // nearly every event changes it
	var blocks []*block
	for _, s := range c.current() {
		blocks = s.appendBlocks(blocks, &c.encoder)
	}
	if b := c.encoder.block(others.Bytes(), nil); b != nil {
		blocks = append(blocks, b)
	}
	return blocks
}

func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if name, params, _ := mime.ParseMediaType(offer); name == "gzip" {
			weight, err := strconv.ParseFloat(params["q"], 64)
			return err != nil || weight > 0
		}
	}
	return false
}
