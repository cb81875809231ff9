package collector

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/computing-unit-exporter/computing-unit-exporter/cpu"
	"github.com/computing-unit-exporter/computing-unit-exporter/status"
)

func unitMetrics(identity []string) []metric[unit] {
	return []metric[unit]{{
		name:   "computing_unit_status",
		help:   "The state of a computing unit and the reason for it. Always 1, one series for each unit.",
		labels: slices.Concat(identity, []string{"node", "state", "reason_code"}),
		samples: func(u *unit, out *samples) {
			verdict := u.verdict()
			out.add(1, u.identity, u.node.name, string(verdict.State), string(verdict.Code))
		},
	}, {
		name:    "unit_oom_restarts",
		help:    "Restarts of the unit's containers whose latest termination was an OOM kill, else 0. Kubernetes counts restarts of every cause together.",
		labels:  identity,
		samples: func(u *unit, out *samples) { out.add(float64(u.oomRestarts), u.identity) },
	}, {
		name:   "computing_unit_last_oom_timestamp_seconds",
		help:   "When the unit's latest OOM kill ended. Only for units that show one.",
		labels: identity,
		samples: func(u *unit, out *samples) {
			if u.lastOOM != 0 {
				out.add(float64(u.lastOOM), u.identity)
			}
		},
	}, {
		name:   "computing_unit_deletion_deadline_timestamp_seconds",
		help:   "When the grace period of a Terminating unit ends.",
		labels: identity,
		samples: func(u *unit, out *samples) {
			if u.verdict().State == status.Terminating {
				out.add(float64(u.deletionDeadline), u.identity)
			}
		},
	}, {
		name:   "computing_unit_unschedulable_cpu_cores",
		help:   "The CPU that an unschedulable unit requests, as the scheduler adds it up.",
		labels: identity,
		samples: func(u *unit, out *samples) {
			if u.hasRequest && u.verdict().Code == status.Unschedulable {
				out.add(u.requestedCores, u.identity)
			}
		},
	}}
}

// unit is all that is kept of a pod.
type unit struct {
	uid      uint64   // a hash: the text would be a sixth of the record
	identity []string // namespace, pod, then the unit labels
	node     *node
	chunk    *chunk[unit]
	readings
	history
	epoch uint32
	// nodeState is the one that the unit was last judged on.
	nodeState status.NodeState
}

// readings are comparable, so that a pod update that changes no series costs no encoding.
type readings struct {
	lastOOM, deletionDeadline int64
	requestedCores            float64
	oomRestarts               int
	outlook                   status.Outlook
	hasRequest                bool
}

func (u *unit) verdict() status.Verdict { return u.outlook.On(u.nodeState) }

func readingsOf(pod *corev1.Pod, kills []status.OOMKill) readings {
	r := readings{outlook: status.OutlookOf(pod), oomRestarts: status.OOMRestarts(pod)}
	for _, kill := range kills {
		r.lastOOM = max(r.lastOOM, kill.At)
	}
	if pod.DeletionTimestamp != nil {
		r.deletionDeadline = pod.DeletionTimestamp.Unix()
	}
	if r.outlook.On(status.SoundNode).Code == status.Unschedulable {
		requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		cores, err := cpu.Parse(requests.Cpu().String())
		r.requestedCores, r.hasRequest = cores, err == nil
	}
	return r
}
