// Package collector turns pods, Nodes and NodePools into Prometheus metrics.
//
// A source pushes objects into a Collector's feeds. The work is done as they
// arrive, and only a small record of each is kept, never a pod.
package collector

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/cpu"
)

// Options configures a Collector. The zero value works.
type Options struct {
	// UnitLabels are the pod labels that unit series carry, as label_<name>.
	UnitLabels []string
	// Logger gets one line for each OOM kill and each loss that is counted.
	Logger *slog.Logger
}

// Collector is a prometheus.Collector, safe for concurrent use. Register it
// with any registry, or serve it at a fraction of the cost with Handler.
type Collector struct {
	Pods  *Feed[*corev1.Pod]
	Nodes *Feed[*corev1.Node]
	Pools *Feed[cpu.Pool]

	mu      sync.Mutex // guards the feeds and all below
	units   *unitStore
	pools   *poolStore
	reasons section
	summary *table[Collector]
	encoder encoder
	// Text is only encoded once a Handler has asked for it.
	textWanted, encodingDue bool
}

// section is a part of the scrape.
type section interface {
	describe(chan<- *prometheus.Desc)
	collect(chan<- prometheus.Metric)
	encode(*encoder)
	appendBlocks([]*block, *encoder) []*block
}

// New returns an empty Collector. It fails if two unit labels map to one label name.
func New(options Options) (*Collector, error) {
	units, err := newUnitStore(options.UnitLabels, cmp.Or(options.Logger, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	c := &Collector{units: units, pools: newPoolStore(), reasons: newReasonTable()}
	c.Pods = newFeed[*corev1.Pod](c, c.units)
	c.Nodes = newFeed[*corev1.Node](c, nodeStore{c.units})
	c.Pools = newFeed[cpu.Pool](c, c.pools)
	c.summary = newTable(summaryMetrics)
	c.summary.add(c)
	return c, nil
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(descs chan<- *prometheus.Desc) {
	for _, s := range []section{c.summary, c.reasons, c.pools.table, c.units.table} {
		s.describe(descs)
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.current() {
		s.collect(metrics)
	}
}

// Ready reports whether pods have been current at least once.
func (c *Collector) Ready() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Pods.everUp
}

// encodeDelay gathers a burst of events, so that a chunk is not encoded for each.
const encodeDelay = 100 * time.Millisecond

// encodeSoon encodes what changed ahead of the next scrape, which then has only to copy it.
func (c *Collector) encodeSoon() {
	if !c.textWanted || c.encodingDue {
		return
	}
	c.encodingDue = true
	time.AfterFunc(encodeDelay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, s := range c.current() {
			s.encode(&c.encoder)
		}
		c.encodingDue = false
	})
}

// current leaves out what a source that is down would make stale.
func (c *Collector) current() []section {
	sections := []section{c.summary, c.reasons}
	if c.Pools.up() {
		sections = append(sections, c.pools.table)
	}
	if c.Pods.up() {
		sections = append(sections, c.units.table)
	}
	return sections
}
