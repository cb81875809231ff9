//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
)

func unitLabels(pod string) string {
	return fmt.Sprintf(`namespace="units",pod=%q,label_cuid="7",label_team="ml"`, pod)
}

func unitIs(pod, state, code string, from, to float64) fact {
	node := "n1"
	if code == "unschedulable" {
		node = ""
	}
	return unitOn(node, pod, state, code, from, to)
}

func unitOn(node, pod, state, code string, from, to float64) fact {
	labels := fmt.Sprintf("%s,node=%q,state=%q,reason_code=%q", unitLabels(pod), node, state, code)
	return fact{metric: "computing_unit_status", labels: labels, value: 1, from: from, to: to}
}

func unitGauge(pod, name string, value, from, to float64) fact {
	return fact{metric: "computing_unit_" + name, labels: unitLabels(pod), value: value, from: from, to: to}
}

func unitWaits(pod string, cores, from, to float64) []fact {
	return []fact{
		unitIs(pod, "Pending", "unschedulable", from, to),
		unitGauge(pod, "unschedulable_cpu_cores", cores, from, to),
	}
}

// unitLoops alternates between up and down minutes, starting with a crash.
func unitLoops(pod string, down, up, from, to float64) (facts []fact) {
	for at := from; at < to; at += down + up {
		facts = append(facts,
			unitIs(pod, "Failed", "crash_loop", at, at+down),
			unitIs(pod, "Running", "none", at+down, at+down+up))
	}
	return facts
}

const noLimit = -1

func poolHas(pool, resource string, used, limit, from, to float64) (facts []fact) {
	for kind, value := range map[string]float64{"used": used, "limit": limit} {
		if value == noLimit {
			continue
		}
		labels := fmt.Sprintf("nodepool=%q,kind=%q", pool, kind)
		facts = append(facts, fact{
			metric: "karpenter_nodepool_resources", labels: fmt.Sprintf("%s,resource=%q", labels, resource),
			value: value, from: from, to: to,
		})
		if resource == "cpu" {
			facts = append(facts, fact{metric: "karpenter_nodepool_cpu_cores", labels: labels, value: value, from: from, to: to})
		}
	}
	return facts
}

func poolReady(pool string, value, from, to float64) fact {
	return fact{metric: "karpenter_nodepool_ready", labels: fmt.Sprintf("nodepool=%q", pool), value: value, from: from, to: to}
}

func lossCount(instance, code string, value, from, to float64) fact {
	labels := fmt.Sprintf("reason_code=%q", code)
	return fact{metric: "computing_unit_losses_total", labels: labels, value: value, from: from, to: to, only: instance}
}

func startedAt(instance string, minute float64) fact {
	return fact{metric: "process_start_time_seconds", value: minute * 60, to: forever, only: instance}
}

func nodesSource(instance string, value, from, to float64) fact {
	return fact{metric: "computing_unit_exporter_source_up", labels: `source="nodes"`, value: value, from: from, to: to, only: instance}
}

func inCluster(cluster string, facts ...fact) []fact {
	for i := range facts {
		facts[i].cluster = cluster
	}
	return facts
}

func alertLabels(name, severity, responder string, more ...string) string {
	return strings.Join(append([]string{fmt.Sprintf("alertname=%q,severity=%q,responder=%q", name, severity, responder)}, more...), ",")
}

func unitAlert(name, severity, responder, pod, code string, more ...string) string {
	return alertLabels("ComputingUnit"+name, severity, responder, append(more, unitLabels(pod), fmt.Sprintf("reason_code=%q", code))...)
}

// everyTrouble has each timed alert's cause from minute 0 to the given one.
func everyTrouble(to float64) []fact {
	return slices.Concat(
		[]fact{
			unitIs("failed", "Failed", "oom_crash_loop", 0, to),
			unitIs("unknown", "Unknown", "node_unreachable", 0, to),
			unitIs("oom", "Running", "oom_recovered", 0, forever),
			unitGauge("oom", "last_oom_timestamp_seconds", 0, 0, forever),
			unitIs("going", "Terminating", "none", 0, to),
			unitGauge("going", "deletion_deadline_timestamp_seconds", 60, 0, to),
			poolReady("p", 0, 0, to), poolReady("p", 1, to, forever),
		},
		unitWaits("waits", 4, 0, to),
		poolHas("p", "cpu", 7.5, 8, 0, to), poolHas("p", "cpu", 7.5, 16, to, forever),
	)
}

// everyAlert is what everyTrouble causes. The labels are the target's that unit alerts keep.
func everyAlert(fixed int, labels ...string) []firing {
	last, over := fixed, fixed+10
	return []firing{
		{unitAlert("Failed", "warning", "owner", "failed", "oom_crash_loop", labels...), 2, last, over},
		{unitAlert("Unknown", "critical", "platform", "unknown", "node_unreachable", append(labels, `node="n1"`)...), 2, last, over},
		{unitAlert("OOMKilled", "info", "owner", "oom", "oom_recovered", labels...), 0, 14, 15},
		{unitAlert("StuckTerminating", "warning", "platform", "going", "none", append(labels, `node="n1"`)...), 6, last, over},
		{unitAlert("Stuck", "warning", "platform", "waits", "unschedulable", labels...), 15, last, over},
		{alertLabels("NodePoolBlockingUnits", "critical", "platform", `nodepool="p"`), 5, last, over},
		{alertLabels("NodePoolNotReady", "warning", "platform", `nodepool="p"`), 10, last, over},
		{alertLabels("NodePoolNearLimit", "warning", "platform", `nodepool="p",resource="cpu"`), 15, last, over},
	}
}

func stories() []story {
	failed := func(pod, code string, more ...string) string {
		return unitAlert("Failed", "warning", "platform", pod, code, more...)
	}
	stuck := func(pod, code string) string { return unitAlert("Stuck", "warning", "platform", pod, code) }
	blocking := func(pool string) string {
		return alertLabels("NodePoolBlockingUnits", "critical", "platform", fmt.Sprintf("nodepool=%q", pool))
	}
	lost := func(code string, more ...string) string {
		return alertLabels("ComputingUnitsLost", "warning", "platform", append(more, fmt.Sprintf("reason_code=%q", code))...)
	}
	blind := func(more ...string) string {
		return alertLabels("ComputingUnitExporterBlind", "critical", "platform", more...)
	}
	twoReplicas := []replica{{instance: "a", to: forever}, {instance: "b", to: forever}}
	twoClusters := []replica{{instance: "a", cluster: "east", to: forever}, {instance: "a", cluster: "west", to: forever}}

	return []story{
		{name: "every alert starts on time and resolves", minutes: 28, facts: everyTrouble(17), want: everyAlert(17)},
		{
			name: "a second replica, with other advice and target labels, adds no alert", minutes: 20,
			replicas: []replica{{instance: "b", labels: `zone="z2"`, to: 8}, {instance: "a", labels: `zone="z1"`, from: 1, to: forever}},
			facts:    everyTrouble(forever), want: everyAlert(forever, `zone="z2"`),
		},
		{
			name: "restarts with four minutes of no data neither reset a timer nor resolve an alert", minutes: 30,
			replicas: []replica{
				{instance: "a", labels: `zone="z1"`, to: 11},
				{instance: "b", labels: `zone="z2"`, from: 15, to: 18},
				{instance: "c", labels: `zone="z3"`, from: 22, to: forever},
			},
			facts: everyTrouble(forever), want: everyAlert(forever, `zone="z1"`),
		},
		{
			name: "replicas that start together give one alert", minutes: 3, replicas: twoReplicas,
			facts: []fact{unitIs("u", "Failed", "image_pull", 0, forever)},
			want:  []firing{{failed("u", "image_pull"), 2, forever, forever}},
		},
		{
			name: "clusters do not mix", minutes: 8, replicas: twoClusters,
			facts: slices.Concat(
				inCluster("east", unitIs("both", "Failed", "image_pull", 0, forever), unitIs("moves", "Failed", "image_pull", 0, 1)),
				inCluster("west", unitIs("both", "Failed", "image_pull", 3, forever), unitIs("moves", "Failed", "image_pull", 3, 4)),
				inCluster("east", unitWaits("waits", 4, 0, forever)...),
				inCluster("east", poolHas("p", "cpu", 2, 8, 0, forever)...),
				inCluster("west", poolHas("p", "cpu", 6, 8, 0, forever)...),
				inCluster("west", poolHas("p", "nodes", 1, noLimit, 0, forever)...),
			),
			want: []firing{
				{failed("both", "image_pull", `cluster="east"`), 2, forever, forever},
				{failed("both", "image_pull", `cluster="west"`), 5, forever, forever},
			},
		},
		{
			name: "crash loops fire once", minutes: 32,
			facts: slices.Concat(
				unitLoops("up-45s", 1.25, 0.75, 0, 22),
				unitLoops("up-7m", 1, 7, 0, 32),
			),
			want: []firing{
				{failed("up-45s", "crash_loop"), 2, 22, 31},
				{failed("up-7m", "crash_loop"), 8, forever, forever},
			},
		},
		{
			name: "a crash between two evaluations counts", minutes: 4, needsFastScrapes: true,
			facts: append(unitLoops("u", 0.25, 2.5, 0.25, 1), unitIs("u", "Failed", "crash_loop", 3, forever)),
			want:  []firing{{failed("u", "crash_loop"), 3, forever, forever}},
		},
		{
			name: "a unit that is up again by the evaluation does not start an alert", minutes: 4, needsFastScrapes: true,
			facts: unitLoops("u", 0.25, 2, 0, 3),
		},
		{
			name: "what is deleted while it fires resolves", minutes: 22,
			facts: []fact{unitIs("u", "Failed", "crash_loop", 0, 12), poolReady("p", 0, 0, 12)},
			want: []firing{
				{failed("u", "crash_loop"), 2, 12, 22},
				{alertLabels("NodePoolNotReady", "warning", "platform", `nodepool="p"`), 10, 12, 21},
			},
		},
		{
			name: "a unit's second wait is timed afresh", minutes: 11, needsMarkers: true,
			facts: slices.Concat(
				unitWaits("u", 4, 0, 3), []fact{unitIs("u", "Running", "none", 3, 5)}, unitWaits("u", 4, 5, forever),
				poolHas("p", "cpu", 6, 8, 0, forever),
			),
			want: []firing{{blocking("p"), 10, forever, forever}},
		},
		{
			name: "what is over in time never fires", minutes: 20,
			facts: []fact{
				unitIs("pull", "Failed", "image_pull", 0, 2), unitIs("pull", "Running", "none", 2, 17),
				unitIs("pull", "Failed", "image_pull", 17, 18), unitIs("pull", "Running", "none", 18, forever),
				unitIs("deleted", "Failed", "crash_loop", 0, 2),
				unitIs("back", "Unknown", "node_unreachable", 0, 2), unitIs("back", "Running", "none", 2, forever),
				unitIs("slow", "Pending", "none", 0, 15), unitIs("slow", "Running", "none", 15, forever),
				unitIs("given-up", "Pending", "none", 0, 14),
				unitIs("done", "Pending", "completed", 0, forever),
				unitIs("going", "Terminating", "none", 0, 6), unitGauge("going", "deletion_deadline_timestamp_seconds", 60, 0, 6),
				unitIs("old-kill", "Running", "oom_recovered", 0, forever), unitGauge("old-kill", "last_oom_timestamp_seconds", -900, 0, forever),
				poolReady("mended", 0, 0, 10), poolReady("mended", 1, 10, forever), poolReady("removed", 0, 0, 9),
			},
		},
		{
			name: "a recovery restarts the timer", minutes: 25, needsMarkers: true,
			facts: []fact{
				unitIs("blips", "Unknown", "node_unreachable", 0, 1), unitIs("blips", "Running", "none", 1, 2),
				unitIs("blips", "Unknown", "node_unreachable", 2, 4), unitIs("blips", "Running", "none", 4, forever),
				unitIs("u", "Running", "not_ready", 0, 8), unitIs("u", "Running", "none", 8, 9), unitIs("u", "Running", "not_ready", 9, forever),
				poolReady("p", 0, 0, 6), poolReady("p", 1, 6, 7), poolReady("p", 0, 7, forever),
			},
			want: []firing{
				{stuck("u", "not_ready"), 24, forever, forever},
				{alertLabels("NodePoolNotReady", "warning", "platform", `nodepool="p"`), 17, forever, forever},
			},
		},
		{
			name: "a new node, state or code does not restart the timer", minutes: 26,
			facts: []fact{
				unitIs("u", "Pending", "unschedulable", 0, 6), unitIs("u", "Pending", "none", 6, 12), unitIs("u", "Running", "not_ready", 12, forever),
				unitOn("", "bound", "Pending", "none", 0, 17), unitOn("n2", "bound", "Pending", "none", 17, forever),
				unitOn("n1", "moved", "Failed", "image_pull", 0, 5), unitOn("n2", "moved", "Failed", "image_pull", 5, forever),
				unitIs("worse", "Failed", "image_pull", 0, 5), unitIs("worse", "Failed", "crash_loop", 5, forever),
			},
			want: []firing{
				{stuck("u", "not_ready"), 15, forever, forever},
				{stuck("bound", "none"), 15, forever, forever},
				{failed("moved", "image_pull"), 2, forever, forever},
				{failed("worse", "image_pull"), 2, 5, 15},
				{failed("worse", "crash_loop"), 5, forever, forever},
			},
		},
		{
			name: "a code without advice still alerts", minutes: 3,
			facts: []fact{unitIs("u", "Failed", "brand_new", 0, forever)},
			want:  []firing{{failed("u", "brand_new"), 2, forever, forever}},
		},
		{
			name: "an OOM kill is one alert, for Running units only", minutes: 20,
			facts: []fact{
				unitIs("u", "Running", "not_ready", 1, 2), unitIs("u", "Running", "oom_recovered", 2, 18), unitIs("u", "Failed", "oom_crash_loop", 18, 19),
				unitGauge("u", "last_oom_timestamp_seconds", 60, 1, 18), unitGauge("u", "last_oom_timestamp_seconds", 18*60, 18, 19),
			},
			want: []firing{{unitAlert("OOMKilled", "info", "owner", "u", "oom_recovered"), 1, 15, 16}},
		},
		{
			name: "a loss fires by code for 15 minutes, through a restart", minutes: 22,
			replicas: []replica{{instance: "a", to: 7}, {instance: "b", to: 7}, {instance: "c", from: 11, to: forever}},
			facts: []fact{
				lossCount("", "disrupted", 0, 0, 4), lossCount("", "disrupted", 1, 4, 7), lossCount("c", "disrupted", 0, 11, forever),
				lossCount("", "stopped", 0, 0, forever),
			},
			want: []firing{{lost("disrupted"), 4, 18, 21}},
		},
		{
			name: "old counts, a reset and a new replica are no loss", minutes: 10,
			replicas: []replica{{instance: "a", to: forever}, {instance: "old", from: 2, to: forever}, {instance: "new", from: 3, to: forever}},
			facts: []fact{
				lossCount("a", "disrupted", 5, 0, 5), lossCount("a", "disrupted", 0, 5, forever),
				{metric: "process_start_time_seconds", value: -3600, to: 5, only: "a"},
				{metric: "process_start_time_seconds", value: 300, from: 5, to: forever, only: "a"},
				lossCount("old", "disrupted", 9, 0, forever), startedAt("old", -60),
				lossCount("new", "disrupted", 0, 0, forever), startedAt("new", 3),
			},
		},
		{
			name: "a loss before the first scrape counts", minutes: 20,
			replicas: []replica{{instance: "a", cluster: "east", from: 2, to: forever}},
			facts:    inCluster("east", lossCount("a", "disrupted", 1, 0, forever), startedAt("a", 1.5)),
			want:     []firing{{lost("disrupted", `cluster="east"`), 2, 16, 19}},
		},
		{
			name: "only a positive limit can be near", minutes: 17,
			facts: slices.Concat(
				poolHas("unlimited", "cpu", 900, noLimit, 0, forever),
				poolHas("paused", "cpu", 4, 0, 0, forever), poolHas("empty", "cpu", 0, 0, 0, forever),
				poolHas("under", "cpu", 8.9, 10, 0, forever),
				poolHas("lifted", "cpu", 8, 8, 0, 13), poolHas("lifted", "cpu", 8, noLimit, 13, forever),
				poolHas("exact", "cpu", 11.7, 13, 0, forever), poolHas("exact", "memory", 5, 4, 1, forever),
			),
			want: []firing{
				{alertLabels("NodePoolNearLimit", "warning", "platform", `nodepool="exact",resource="cpu"`), 15, forever, forever},
				{alertLabels("NodePoolNearLimit", "warning", "platform", `nodepool="exact",resource="memory"`), 16, forever, forever},
			},
		},
		{
			name: "a pool blocks when the unit or another node does not fit", minutes: 7,
			facts: slices.Concat(
				unitWaits("big", 4, 0, forever), unitWaits("small", 1, 0, forever),
				poolHas("six-of-eight", "cpu", 6, 8, 0, forever), poolHas("six-of-eight", "nodes", 3, noLimit, 0, forever),
				poolHas("big-nodes", "cpu", 16, 24, 0, forever), poolHas("big-nodes", "nodes", 1, noLimit, 0, forever),
				poolHas("paused", "cpu", 0, 0, 0, forever),
				poolHas("just-fits", "cpu", 4.2, 8.2, 0, forever), poolHas("just-fits", "nodes", 2, noLimit, 0, forever),
				poolHas("no-nodes", "cpu", 0, 8, 0, forever), poolHas("no-nodes", "nodes", 0, noLimit, 0, forever),
				poolHas("unlimited", "cpu", 900, noLimit, 0, forever),
			),
			want: []firing{
				{blocking("six-of-eight"), 5, forever, forever},
				{blocking("big-nodes"), 5, forever, forever},
				{blocking("paused"), 5, forever, forever},
			},
		},
		{
			name: "a full pool blocks nobody while each unit gets its turn", minutes: 12,
			facts: slices.Concat(
				unitWaits("first", 4, 0, 4), unitWaits("second", 4, 3, 7), unitWaits("third", 4, 6, 10),
				poolHas("p", "cpu", 6, 8, 0, forever), poolHas("p", "nodes", 1, noLimit, 0, forever),
			),
		},
		{
			name: "a pool goes on blocking while only the pods source is out", minutes: 20,
			facts: slices.Concat(unitWaits("u", 4, 0, 7), unitWaits("u", 4, 11, 15), poolHas("p", "cpu", 6, 8, 0, forever)),
			want:  []firing{{blocking("p"), 5, 15, 25}},
		},
		{
			name: "a source is blind when down on every replica", minutes: 24, replicas: twoReplicas,
			facts: []fact{
				nodesSource("a", 0, 0, forever),
				nodesSource("b", 1, 0, 7), nodesSource("b", 0, 7, 14), nodesSource("b", 1, 14, forever),
			},
			want: []firing{{blind(`source="nodes"`), 12, 14, 24}},
		},
		{
			name: "a source stays blind through a restart", minutes: 18,
			replicas: []replica{{instance: "a", to: 2}, {instance: "b", from: 6, to: 9}, {instance: "c", from: 13, to: forever}},
			facts:    []fact{nodesSource("", 0, 0, forever)},
			want:     []firing{{blind(`source="nodes"`), 5, forever, forever}},
		},
		{name: "a source that is turned off is not blind", minutes: 9, facts: []fact{nodesSource("", 0, 0, 1)}},
		{
			name: "no exporter at all", minutes: 18, replicas: []replica{{instance: "a", from: 8, to: forever}},
			want: []firing{{blind(), 5, 8, 18}},
		},
		{
			name: "each cluster misses its own exporter", minutes: 16, needsMarkers: true,
			replicas: []replica{{instance: "a", cluster: "east", to: 2}, {instance: "a", cluster: "west", to: 9}},
			want:     []firing{{blind(`cluster="east"`), 7, forever, forever}, {blind(`cluster="west"`), 14, forever, forever}},
		},
	}
}
