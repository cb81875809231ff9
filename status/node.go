package status

import corev1 "k8s.io/api/core/v1"

// NodeState is all that a verdict reads of a Node. A heartbeat does not change
// it. The zero value stands for a Node that is absent, unreadable or not Ready.
type NodeState uint8

const (
	nodeDeleting NodeState = 1 << iota
	nodeReady              // Ready is True
	nodeSilent             // Ready is Unknown

	nodeStates = int(nodeSilent|nodeDeleting) + 1
)

// SoundNode is the state of a Node that is Ready and is not being deleted.
const SoundNode = nodeReady

// NodeStateOf reads a Node, which may be nil.
func NodeStateOf(node *corev1.Node) NodeState {
	var state NodeState
	if node == nil {
		return state
	}
	if node.DeletionTimestamp != nil {
		state = nodeDeleting
	}
	for _, c := range node.Status.Conditions {
		switch {
		case c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue:
			return state | nodeReady
		case c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown:
			return state | nodeSilent
		}
	}
	return state
}

// Outlook is a pod's verdict for each state that its Node can be in. It lets a
// caller follow the Node in a few bytes, without keeping the pod and its secrets.
type Outlook struct{ rows [nodeStates]uint8 }

// OutlookOf judges a pod for every state of its Node.
func OutlookOf(pod *corev1.Pod) Outlook {
	var outlook Outlook
	p := read(pod)
	for node := range outlook.rows {
		outlook.rows[node] = uint8(firstMatch(table, p.on(NodeState(node))))
	}
	return outlook
}

// On returns the verdict that Of gives on a Node in that state.
func (o Outlook) On(node NodeState) Verdict { return table[o.rows[node]].verdict }
