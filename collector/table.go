package collector

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

// chunkSize trades the rows that one change encodes again against how well a block compresses.
const chunkSize = 32

// metric defines a metric once, for Collect and for Handler alike.
type metric[Row any] struct {
	name, help string
	counter    bool // else a gauge
	labels     []string
	samples    func(*Row, *samples)
}

// samples is a reusable buffer of one metric's samples.
type samples struct {
	values []float64
	labels []string // the label values of each sample, end to end
}

// add takes label values in the order of the metric's label names: first, then rest.
func (s *samples) add(value float64, first []string, rest ...string) {
	s.values = append(s.values, value)
	s.labels = append(append(s.labels, first...), rest...)
}

// table holds the rows from which a group of metrics is made. It keeps them in
// chunks, each with its encoded text, so that a scrape encodes only what changed.
type table[Row any] struct {
	families []family[Row]
	chunks   []*chunk[Row]
	withRoom []*chunk[Row]
	scratch  samples
}

type family[Row any] struct {
	metric[Row]
	desc *prometheus.Desc
	text *familyEncoder
}

type chunk[Row any] struct {
	rows    []*Row
	blocks  []*block // by family; nil where there is no sample
	encoded bool
}

// touch must follow each change to one of the chunk's rows.
func (c *chunk[Row]) touch() { c.encoded = false }

func newTable[Row any](metrics []metric[Row]) *table[Row] {
	t := &table[Row]{}
	for _, m := range metrics {
		t.families = append(t.families, family[Row]{
			metric: m,
			desc:   prometheus.NewDesc(m.name, m.help, m.labels, nil),
			text:   newFamilyEncoder(m.name, m.help, m.counter, m.labels),
		})
	}
	return t
}

func (t *table[Row]) add(row *Row) *chunk[Row] {
	if len(t.withRoom) == 0 {
		c := &chunk[Row]{rows: make([]*Row, 0, chunkSize), blocks: make([]*block, len(t.families))}
		t.chunks, t.withRoom = append(t.chunks, c), append(t.withRoom, c)
	}
	last := len(t.withRoom) - 1
	c := t.withRoom[last]
	if c.rows = append(c.rows, row); len(c.rows) == chunkSize {
		t.withRoom = t.withRoom[:last]
	}
	c.touch()
	return c
}

func (t *table[Row]) remove(row *Row, c *chunk[Row]) {
	if len(c.rows) == chunkSize {
		t.withRoom = append(t.withRoom, c)
	}
	c.rows = slices.DeleteFunc(c.rows, func(r *Row) bool { return r == row })
	c.touch()
}

func (t *table[Row]) sample(f *family[Row], c *chunk[Row]) *samples {
	t.scratch = samples{t.scratch.values[:0], t.scratch.labels[:0]}
	for _, row := range c.rows {
		f.samples(row, &t.scratch)
	}
	return &t.scratch
}

func (t *table[Row]) describe(descs chan<- *prometheus.Desc) {
	for _, f := range t.families {
		descs <- f.desc
	}
}

func (t *table[Row]) collect(metrics chan<- prometheus.Metric) {
	for _, f := range t.families {
		kind, width := prometheus.GaugeValue, len(f.labels)
		if f.counter {
			kind = prometheus.CounterValue
		}
		for _, c := range t.chunks {
			s := t.sample(&f, c)
			for i, value := range s.values {
				m, err := prometheus.NewConstMetric(f.desc, kind, value, s.labels[i*width:][:width]...)
				if err != nil {
					m = prometheus.NewInvalidMetric(f.desc, err)
				}
				metrics <- m
			}
		}
	}
}

func (t *table[Row]) encode(e *encoder) {
	for _, c := range t.chunks {
		if !c.encoded {
			for i := range t.families {
				f := &t.families[i]
				c.blocks[i] = e.block(f.text.lines(t.sample(f, c)), c.blocks[i])
			}
			c.encoded = true
		}
	}
}

// appendBlocks appends the table's text. A family's lines must stand together, under one header.
func (t *table[Row]) appendBlocks(blocks []*block, e *encoder) []*block {
	t.encode(e)
	for i, f := range t.families {
		headed := false
		for _, c := range t.chunks {
			if c.blocks[i] == nil {
				continue
			}
			if !headed {
				f.text.headerBlock = e.block(f.text.header, f.text.headerBlock)
				blocks, headed = append(blocks, f.text.headerBlock), true
			}
			blocks = append(blocks, c.blocks[i])
		}
	}
	return blocks
}
