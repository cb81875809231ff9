package status

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// facts holds the terms in which the table is written.
type facts struct {
	pod        *corev1.Pod
	containers []container
	message    string

	deleting, disrupted, orphaned, stoppedByKubelet bool
	evicted, ended, unready                         bool
	// markedLost is the trace that the node controller leaves on the pods of a silent node.
	markedLost bool

	nodeLost, nodeDeleting bool
}

func read(pod *corev1.Pod) *facts {
	p := &facts{
		pod:        pod,
		containers: containersOf(pod),
		message:    pod.Status.Message,
		deleting:   pod.DeletionTimestamp != nil,
	}
	if target := p.condition(corev1.DisruptionTarget); target.Status == corev1.ConditionTrue {
		p.disrupted = true
		p.orphaned = target.Reason == "DeletionByPodGC"
		p.stoppedByKubelet = target.Reason == corev1.PodReasonTerminationByKubelet
		p.message = cmp.Or(p.message, target.Message)
	}
	p.evicted = p.reasonIs("Evicted") || strings.HasPrefix(p.message, "The node was low on resource")

	// A process that exits 0 on SIGTERM turns an eviction into Succeeded.
	cutShort := podPolicy(pod) == corev1.RestartPolicyAlways || p.evicted || p.stoppedByKubelet || p.has(deadOfOOM)
	p.ended = p.phaseIs(corev1.PodFailed) || p.phaseIs(corev1.PodSucceeded) && cutShort

	ready := p.condition(corev1.PodReady)
	p.unready = ready.Status == corev1.ConditionFalse
	p.markedLost = p.unready && ready.Reason == "" && p.condition(corev1.ContainersReady).Status == corev1.ConditionTrue
	return p
}

// on places the pod on a node in the given state.
func (p *facts) on(node NodeState) *facts {
	p.nodeDeleting = node&nodeDeleting != 0
	p.nodeLost = p.orphaned || node&nodeSilent != 0 || node&nodeReady == 0 && p.markedLost
	return p
}

func (p *facts) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range p.pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func (p *facts) phaseIs(phases ...corev1.PodPhase) bool {
	return slices.Contains(phases, p.pod.Status.Phase)
}

func (p *facts) reasonIs(reasons ...string) bool {
	return slices.Contains(reasons, p.pod.Status.Reason)
}

func (p *facts) has(symptom func(container) bool) bool {
	return slices.ContainsFunc(p.containers, symptom)
}

func podPolicy(pod *corev1.Pod) corev1.RestartPolicy {
	return cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways)
}
