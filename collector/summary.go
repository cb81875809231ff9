package collector

import "github.com/computing-unit-exporter/computing-unit-exporter/status"

var summaryMetrics = []metric[Collector]{{
	name:   "computing_unit_exporter_source_up",
	help:   "1 while a source is current. While pods or nodepools is 0, its gauges are left out.",
	labels: []string{"source"},
	samples: func(c *Collector, out *samples) {
		add := func(source string, is availability) {
			if is != sourceOff {
				out.add(oneIf(is == sourceUp), nil, source)
			}
		}
		add("nodepools", c.Pools.availability())
		add("nodes", c.Nodes.availability())
		add("pods", max(c.Pods.availability(), sourceDown)) // pods are never optional
	},
}, {
	name:   "computing_units",
	help:   "Computing units in each state.",
	labels: []string{"state"},
	samples: func(c *Collector, out *samples) {
		if c.Pods.up() {
			for _, state := range status.States() {
				out.add(float64(c.units.inState[state]), nil, string(state))
			}
		}
	},
}, {
	name:    "computing_unit_oom_kills_total",
	help:    "OOM kills seen in computing units, each once.",
	counter: true,
	samples: func(c *Collector, out *samples) { out.add(float64(c.units.counters.oomKills), nil) },
}, {
	name:    "computing_unit_losses_total",
	help:    "Computing units that ended for good without their owner deleting them, each once, by its first reason.",
	counter: true,
	labels:  []string{"reason_code"},
	samples: func(c *Collector, out *samples) {
		for _, code := range status.LossCodes() {
			out.add(float64(c.units.counters.losses[code]), nil, string(code))
		}
	},
}}

func newReasonTable() *table[status.Code] {
	reasons := newTable([]metric[status.Code]{{
		name:   "computing_unit_reason_info",
		help:   "Who must act on a reason code, and what to do. Always 1.",
		labels: []string{"reason_code", "responder", "advice"},
		samples: func(code *status.Code, out *samples) {
			out.add(1, nil, string(*code), string(code.Responder()), code.Advice())
		},
	}})
	for _, code := range status.Codes() {
		reasons.add(&code)
	}
	return reasons
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
