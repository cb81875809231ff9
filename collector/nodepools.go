package collector

import (
	"maps"
	"slices"

	"github.com/computing-unit-exporter/computing-unit-exporter/cpu"
)

var poolMetrics = []metric[pool]{{
	name:    "karpenter_nodepool_cpu_cores",
	help:    "CPU of the nodes that a NodePool has launched (used), and its limit if it has one.",
	labels:  []string{"nodepool", "kind"},
	samples: func(p *pool, out *samples) { p.addAmounts(out, "cpu", p.Name) },
}, {
	name:   "karpenter_nodepool_resources",
	help:   "Each resource of the nodes that a NodePool has launched (used), and its limit if it has one, in cores, bytes or a count.",
	labels: []string{"nodepool", "resource", "kind"},
	samples: func(p *pool, out *samples) {
		resources := slices.AppendSeq(slices.Collect(maps.Keys(p.Used)), maps.Keys(p.Limits))
		slices.Sort(resources)
		for _, resource := range slices.Compact(resources) {
			p.addAmounts(out, resource, p.Name, resource)
		}
	},
}, {
	name:   "karpenter_nodepool_ready",
	help:   "1 if a NodePool is Ready, else 0. Absent until it has the condition.",
	labels: []string{"nodepool"},
	samples: func(p *pool, out *samples) {
		if p.Ready != nil {
			out.add(oneIf(*p.Ready), nil, p.Name)
		}
	},
}, {
	name:   "karpenter_nodepool_invalid_quantities",
	help:   "Bad quantities in a NodePool, whose series are left out. Only for pools that have one.",
	labels: []string{"nodepool"},
	samples: func(p *pool, out *samples) {
		if len(p.Invalid) > 0 {
			out.add(float64(len(p.Invalid)), nil, p.Name)
		}
	},
}}

type pool struct {
	cpu.Pool
	chunk *chunk[pool]
	epoch uint32
}

func (p *pool) addAmounts(out *samples, resource string, labels ...string) {
	if limit, ok := p.Limits[resource]; ok {
		out.add(limit, labels, "limit")
	}
	if used, ok := p.Used[resource]; ok {
		out.add(used, labels, "used")
	}
}

type poolStore struct {
	table  *table[pool]
	byName map[string]*pool
}

func newPoolStore() *poolStore {
	return &poolStore{table: newTable(poolMetrics), byName: map[string]*pool{}}
}

func (s *poolStore) put(object cpu.Pool, epoch uint32, _ map[string]bool) {
	p := s.byName[object.Name]
	if p == nil {
		p = &pool{}
		p.chunk = s.table.add(p)
		s.byName[object.Name] = p
	}
	p.Pool, p.epoch = object, epoch
	p.chunk.touch()
}

func (s *poolStore) remove(object cpu.Pool) {
	p := s.byName[object.Name]
	s.table.remove(p, p.chunk)
	delete(s.byName, object.Name)
}

func (s *poolStore) removeOlder(_ string, epoch uint32) {
	for _, p := range s.byName {
		if p.epoch < epoch {
			s.remove(p.Pool)
		}
	}
}

func (s *poolStore) setAvailability(availability) {}
