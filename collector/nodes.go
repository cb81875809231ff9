package collector

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/status"
)

// node is kept while its Node exists or a unit is bound to it. Unscheduled units share the node "".
type node struct {
	name   string
	units  map[*unit]struct{}
	epoch  uint32
	exists bool
	// lastState outlives the Node. It began at lastChange, in Unix seconds, if the Node is in trouble.
	lastState  status.NodeState
	lastChange int64
}

func (n *node) state() status.NodeState {
	if !n.exists {
		return status.NodeStateOf(nil)
	}
	return n.lastState
}

// stateAtDeletion is for a deletion that is seen late, when the Node has moved on:
// a drained one may be gone, and one that was sound may have been lost since.
func (n *node) stateAtDeletion(pod *corev1.Pod) status.NodeState {
	requested := pod.DeletionTimestamp.Unix()
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		requested -= *grace
	}
	if requested < n.lastChange {
		return status.SoundNode
	}
	return n.lastState
}

// troubleBegan is when a Node went silent or began to be deleted, whichever came first, or 0.
func troubleBegan(object *corev1.Node) int64 {
	var times []int64
	if object.DeletionTimestamp != nil {
		times = append(times, object.DeletionTimestamp.Unix())
	}
	for _, c := range object.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown {
			times = append(times, c.LastTransitionTime.Unix())
		}
	}
	if len(times) == 0 {
		return 0
	}
	return slices.Min(times)
}

// stateOf ignores what is known of a node while that may be stale.
func (s *unitStore) stateOf(n *node) status.NodeState {
	if s.nodeSource != sourceUp {
		return status.NodeStateOf(nil)
	}
	return n.state()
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
	before := n.state()
	n.exists, n.epoch = true, epoch
	n.lastState, n.lastChange = status.NodeStateOf(object), troubleBegan(object)
	s.rejudgeIfChanged(n, before)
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
	before := n.state()
	n.exists = false
	s.rejudgeIfChanged(n, before)
	s.units.release(n)
}

// rejudgeIfChanged does no work for each unit on a heartbeat.
func (s nodeStore) rejudgeIfChanged(n *node, before status.NodeState) {
	if n.state() != before {
		s.rejudge(n)
	}
}

func (s nodeStore) rejudge(n *node) {
	for u := range n.units {
		s.units.judge(u, u.readings)
		s.units.counters.noteFate(u, u.verdict(), true, s.units.nodeSource)
	}
}
