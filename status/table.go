// Package status tells what state a computing unit is in, why, and who must
// act. The verdict is a pure function of a pod and, when it is known, its Node.
package status

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Verdict is the answer for one unit.
type Verdict struct {
	State State
	Code  Code
	// Lost means that the unit will never run again, and not because its owner deleted it.
	Lost bool
}

// Healthy reports whether the unit runs with nothing to remark on.
func (v Verdict) Healthy() bool { return v.State == Running && v.Code == None }

// Of judges a pod. The node is the one that the pod is bound to, or nil if it is not known.
func Of(pod *corev1.Pod, node *corev1.Node) Verdict {
	return table[firstMatch(table, read(pod).on(NodeStateOf(node)))].verdict
}

type row struct {
	verdict Verdict
	matches func(*facts) bool
}

func is(state State, code Code) Verdict   { return Verdict{State: state, Code: code} }
func lost(state State, code Code) Verdict { return Verdict{State: state, Code: code, Lost: true} }

// table is the one in docs/states.md, row for row. The first match wins.
var table = []row{
	/* 1 */ {lost(Terminating, NodeUnreachable), func(p *facts) bool { return p.deleting && p.nodeLost }},
	/* 2 */ {lost(Terminating, Disrupted), func(p *facts) bool { return p.deleting && (p.disrupted || p.nodeDeleting) }},
	/* 3 */ {is(Terminating, None), func(p *facts) bool { return p.deleting }},
	/* 4 */ {lost(Failed, RejectedByNode), func(p *facts) bool { return p.ended && p.refusedByNode() }},
	/* 5 */ {lost(Failed, EvictedNodeMemory), func(p *facts) bool { return p.ended && p.evicted && p.lowOn("memory") }},
	/* 6 */ {lost(Failed, EvictedNodeDisk), func(p *facts) bool { return p.ended && p.evicted && p.lowOn("ephemeral-storage", "inodes") }},
	/* 7 */ {lost(Failed, EvictedDisk), func(p *facts) bool { return p.ended && p.evicted && p.mentions("ephemeral", "disk", "emptydir") }},
	/* 8 */ {lost(Failed, Evicted), func(p *facts) bool { return p.ended && p.evicted }},
	/* 9 */ {lost(Failed, NodeShutdown), func(p *facts) bool { return p.ended && p.reasonIs("Terminated", "NodeShutdown", "Shutdown") }},
	/* 10 */ {lost(Failed, DeadlineExceeded), func(p *facts) bool { return p.ended && p.reasonIs("DeadlineExceeded") }},
	/* 11 */ {lost(Failed, NodeUnreachable), func(p *facts) bool { return p.ended && p.orphaned }},
	/* 12 */ {lost(Failed, Disrupted), func(p *facts) bool { return p.ended && (p.stoppedByKubelet || p.reasonIs("Preempting")) }},
	/* 13 */ {is(Unknown, NodeUnreachable), func(p *facts) bool { return p.nodeLost && !p.phaseIs(corev1.PodFailed, corev1.PodSucceeded) }},
	/* 14 */ {is(Failed, ImagePull), func(p *facts) bool { return p.has(cannotPull) }},
	/* 15 */ {is(Failed, OOMCrashLoop), func(p *facts) bool { return p.has(loopingOnOOM) }},
	/* 16 */ {is(Failed, CrashLoop), func(p *facts) bool { return p.has(looping) }},
	/* 17 */ {is(Failed, ConfigError), func(p *facts) bool { return p.has(misconfigured) }},
	/* 18 */ {lost(Failed, OOMKilled), func(p *facts) bool { return (p.ended || p.pendingForGood()) && p.has(deadOfOOM) }},
	/* 19 */ {lost(Failed, Stopped), func(p *facts) bool { return p.ended }},
	/* 20 */ {is(Unknown, NodeUnreachable), func(p *facts) bool { return p.phaseIs(corev1.PodUnknown) }},
	/* 21 */ {is(Pending, Unschedulable), func(p *facts) bool { return p.unscheduled(corev1.PodReasonUnschedulable) }},
	/* 22 */ {is(Pending, Gated), func(p *facts) bool { return p.unscheduled(corev1.PodReasonSchedulingGated) }},
	/* 23 */ {is(Running, NotReady), func(p *facts) bool { return p.phaseIs(corev1.PodRunning) && p.unready }},
	/* 24 */ {is(Running, OOMRecovered), func(p *facts) bool { return p.phaseIs(corev1.PodRunning) && p.has(lastDiedOfOOM) }},
	/* 25 */ {is(Running, None), func(p *facts) bool { return p.phaseIs(corev1.PodRunning) }},
	/* 26 */ {is(Pending, Completed), func(p *facts) bool { return p.phaseIs(corev1.PodSucceeded) }},
	/* 27 */ {is(Pending, None), func(*facts) bool { return true }},
}

func firstMatch(rows []row, p *facts) int {
	return slices.IndexFunc(rows, func(r row) bool { return r.matches(p) })
}

func (p *facts) refusedByNode() bool {
	return strings.HasPrefix(p.message, "Pod was rejected") ||
		strings.Contains(p.message, "The node had condition") ||
		strings.HasPrefix(p.pod.Status.Reason, "OutOf") ||
		p.reasonIs("UnexpectedAdmissionError", "NodeAffinity")
}

func (p *facts) lowOn(resources ...string) bool {
	return slices.ContainsFunc(resources, func(r string) bool { return strings.Contains(p.message, "low on resource: "+r) })
}

func (p *facts) mentions(words ...string) bool {
	message := strings.ToLower(p.message)
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(message, w) })
}

// pendingForGood covers an init container that died: nothing restarts it, yet the phase can stay Pending.
func (p *facts) pendingForGood() bool {
	return p.phaseIs(corev1.PodPending) && p.pod.Spec.RestartPolicy == corev1.RestartPolicyNever
}

func (p *facts) unscheduled(reason string) bool {
	scheduled := p.condition(corev1.PodScheduled)
	return p.phaseIs(corev1.PodPending) && scheduled.Status == corev1.ConditionFalse && scheduled.Reason == reason
}
