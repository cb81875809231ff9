// Package explain tells a person which units need attention, why, and what to do.
package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/cpu"
	"github.com/computing-unit-exporter/computing-unit-exporter/internal/sink"
	"github.com/computing-unit-exporter/computing-unit-exporter/status"
)

// Report is the answer, and the schema of `explain -o json`.
type Report struct {
	Units []Unit `json:"units"`
	Pools []Pool `json:"nodepools"`
}

// Unit is the verdict on one pod, with its evidence.
type Unit struct {
	Namespace   string           `json:"namespace"`
	Pod         string           `json:"pod"`
	Node        string           `json:"node"`
	State       status.State     `json:"state"`
	Code        status.Code      `json:"reason_code"`
	Responder   status.Responder `json:"responder"`
	Advice      string           `json:"advice"`
	Detail      string           `json:"detail"`
	OOMRestarts int              `json:"oom_restarts"`

	outlook status.Outlook
	details status.Details
}

// Pool is a NodePool's CPU. A figure is nil for no limit or a bad value.
type Pool struct {
	Name    string   `json:"name"`
	Used    *float64 `json:"cpu_used"`
	Limit   *float64 `json:"cpu_limit"`
	Invalid []string `json:"invalid"`

	notReady bool
	// tight holds the used share of each other resource that is near its limit.
	tight map[string]float64
}

// Survey gathers what a source reads once.
type Survey struct {
	units gathered[*corev1.Pod, Unit]
	nodes gathered[*corev1.Node, status.NodeState]
	pools gathered[cpu.Pool, Pool]
}

// NewSurvey returns an empty survey and the sinks that fill it.
func NewSurvey() (*Survey, sink.Sinks) {
	s := &Survey{}
	s.units.reduce = func(pod *corev1.Pod) (string, Unit) { return pod.Namespace + "/" + pod.Name, unitOf(pod) }
	s.nodes.reduce = func(node *corev1.Node) (string, status.NodeState) { return node.Name, status.NodeStateOf(node) }
	s.pools.reduce = func(pool cpu.Pool) (string, Pool) { return pool.Name, poolOf(pool) }
	return s, sink.Sinks{Pods: &s.units, Nodes: &s.nodes, Pools: &s.pools}
}

// unitOf leaves the verdict open, since the pod's Node may be read later.
func unitOf(pod *corev1.Pod) Unit {
	outlook := status.OutlookOf(pod)
	return Unit{
		Namespace: pod.Namespace, Pod: pod.Name, Node: pod.Spec.NodeName, outlook: outlook,
		details: status.DetailsOf(pod, outlook.On(status.SoundNode)), OOMRestarts: status.OOMRestarts(pod),
	}
}

func poolOf(pool cpu.Pool) Pool {
	cores := func(amounts map[string]float64) *float64 {
		if amount, ok := amounts["cpu"]; ok {
			return &amount
		}
		return nil
	}
	tight := map[string]float64{}
	for resource, limit := range pool.Limits {
		if share := pool.Used[resource] / limit; resource != "cpu" && limit > 0 && share >= nearLimit {
			tight[resource] = share
		}
	}
	return Pool{
		tight: tight, Name: pool.Name, Used: cores(pool.Used), Limit: cores(pool.Limits),
		Invalid: append([]string{}, pool.Invalid...), notReady: pool.Ready != nil && !*pool.Ready,
	}
}

// Report judges the units, worst first. With names (POD, NAMESPACE/POD or
// pod/POD) it keeps only those, and returns the names that matched none.
func (s *Survey) Report(names []string) (report Report, absent []string) {
	report = Report{Units: []Unit{}, Pools: slices.AppendSeq([]Pool{}, maps.Values(s.pools.whole()))}
	found := map[string]bool{}
	for _, name := range names {
		found[name] = false
	}
	nodes := s.nodes.whole()
	for key, u := range s.units.whole() {
		named := false
		for _, alias := range []string{key, u.Pod, "pod/" + u.Pod, "pods/" + u.Pod} {
			if _, asked := found[alias]; asked {
				found[alias], named = true, true
			}
		}
		if named || len(names) == 0 {
			report.Units = append(report.Units, u.on(nodes[u.Node]))
		}
	}
	slices.SortFunc(report.Units, func(a, b Unit) int {
		return cmp.Or(a.urgency()-b.urgency(), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Pod, b.Pod))
	})
	slices.SortFunc(report.Pools, func(a, b Pool) int { return strings.Compare(a.Name, b.Name) })
	return report, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return found[name] })
}

func (u Unit) on(node status.NodeState) Unit {
	verdict := u.outlook.On(node)
	u.State, u.Code, u.Responder, u.Advice = verdict.State, verdict.Code, verdict.Code.Responder(), verdict.Code.Advice()
	if verdict != u.outlook.On(status.SoundNode) { // the cause lies with the node, not in the pod
		trouble := "is not answering"
		if verdict.Code == status.Disrupted {
			trouble = "is being deleted"
		}
		u.details = status.Details{Message: fmt.Sprintf("Node %s %s.", status.Printable(u.Node), trouble)}
	}
	u.Detail = u.details.String()
	return u
}

// Urgency orders the report, and picks each state's colour.
const (
	failed = iota
	cutOff
	impaired
	inTransition
	completed
	healthy
)

func (u Unit) urgency() int {
	switch {
	case u.State == status.Failed:
		return failed
	case u.State == status.Unknown, u.State == status.Terminating && u.Code != status.None:
		return cutOff
	case u.Responder != status.Nobody:
		return impaired
	case u.Code == status.Completed:
		return completed
	case u.State != status.Running:
		return inTransition
	}
	return healthy
}

// gathered is a sink that keeps a small record of each object.
type gathered[Object, Record any] struct {
	reduce  func(Object) (key string, record Record)
	mu      sync.Mutex
	records map[string]Record
	current bool
}

func (g *gathered[Object, Record]) Put(object Object) {
	key, record := g.reduce(object)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.records == nil {
		g.records = map[string]Record{}
	}
	g.records[key] = record
}

func (g *gathered[Object, Record]) Delete(object Object) {
	key, _ := g.reduce(object)
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.records, key)
}

func (g *gathered[Object, Record]) SetCurrent(_ string, current bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.current = current
}

func (g *gathered[Object, Record]) Replace(_ string, list func() error) error { return list() }
func (g *gathered[Object, Record]) SetAbsent()                                {}

// whole returns nothing of a list that broke off.
func (g *gathered[Object, Record]) whole() map[string]Record {
	if !g.current {
		return nil
	}
	return g.records
}
