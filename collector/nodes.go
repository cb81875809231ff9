package collector

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/status"
)

// node is kept while its Node exists or a unit is bound to it. Unscheduled units share the node "".
type node struct {
	name   string
	units  map[*unit]struct{}
	epoch  uint32
	state  status.NodeState
	exists bool
}

// stateOf ignores what is known of a node while that may be stale.
func (s *unitStore) stateOf(n *node) status.NodeState {
	if s.nodeSource != sourceUp {
		return status.NodeStateOf(nil)
	}
	return n.state
}

func (s *unitStore) node(name string) *node {
	if s.nodes[name] == nil {
		s.nodes[name] = &node{name: name, units: map[*unit]struct{}{}}
	}
	return s.nodes[name]
}

func (s *unitStore) bind(u *unit, name string) {
	if u.node != nil {
		s.unbind(u)
	}
	u.node = s.node(name)
	u.node.units[u] = struct{}{}
}

func (s *unitStore) unbind(u *unit) {
	delete(u.node.units, u)
	s.release(u.node)
}

func (s *unitStore) release(n *node) {
	if !n.exists && len(n.units) == 0 {
		delete(s.nodes, n.name)
	}
}

// nodeStore is the side of the unit store that takes Nodes.
type nodeStore struct{ units *unitStore }

func (s nodeStore) put(object *corev1.Node, epoch uint32, _ map[string]bool) {
	n := s.units.node(object.Name)
	n.exists, n.epoch = true, epoch
	s.setState(n, status.NodeStateOf(object))
}

func (s nodeStore) remove(object *corev1.Node) { s.forget(s.units.node(object.Name)) }

func (s nodeStore) removeOlder(_ string, epoch uint32) {
	for _, n := range s.units.nodes {
		if n.epoch < epoch {
			s.forget(n)
		}
	}
}

func (s nodeStore) setAvailability(now availability) {
	if now == s.units.nodeSource {
		return
	}
	s.units.nodeSource = now
	for _, n := range s.units.nodes {
		s.rejudge(n)
	}
}

func (s nodeStore) forget(n *node) {
	n.exists = false
	s.setState(n, status.NodeStateOf(nil))
	s.units.release(n)
}

// setState does no work for each unit on a heartbeat.
func (s nodeStore) setState(n *node, state status.NodeState) {
	if state != n.state {
		n.state = state
		s.rejudge(n)
	}
}

func (s nodeStore) rejudge(n *node) {
	for u := range n.units {
		s.units.judge(u, u.readings)
		s.units.counters.noteFate(u, true, s.units.nodeSource)
	}
}
