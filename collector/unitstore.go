package collector

import (
	"fmt"
	"hash/maphash"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/status"
)

// unitStore keeps one record for each unit, and the totals over them.
type unitStore struct {
	labelKeys []string
	table     *table[unit]
	byName    map[string]map[string]*unit // by namespace, then pod
	inState   map[status.State]int
	counters  counters

	nodes                 map[string]*node
	podSource, nodeSource availability
}

var (
	notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	uidSeed        = maphash.MakeSeed()
)

func newUnitStore(labelKeys []string, log *slog.Logger) (*unitStore, error) {
	identity := []string{"namespace", "pod"}
	for _, key := range labelKeys {
		name := "label_" + notInLabelName.ReplaceAllString(key, "_")
		if i := slices.Index(identity, name); i >= 0 {
			return nil, fmt.Errorf("unit labels %q and %q collide: both become %s", labelKeys[i-2], key, name)
		}
		identity = append(identity, name)
	}
	return &unitStore{
		labelKeys: labelKeys,
		table:     newTable(unitMetrics(identity)),
		byName:    map[string]map[string]*unit{},
		inState:   map[status.State]int{},
		counters:  counters{log: log, identity: identity, losses: map[status.Code]int{}},
		nodes:     map[string]*node{},
	}, nil
}

func (s *unitStore) put(pod *corev1.Pod, epoch uint32, listed map[string]bool) {
	u := s.byName[pod.Namespace][pod.Name]
	if u != nil && u.uid != maphash.Comparable(uidSeed, pod.UID) {
		s.drop(u) // a new pod under an old name inherits nothing
		u = nil
	}
	if u == nil {
		u = s.create(pod)
	}
	u.epoch = epoch

	identity := append(make([]string, 0, 2+len(s.labelKeys)), pod.Namespace, pod.Name)
	for _, key := range s.labelKeys {
		identity = append(identity, strings.ToValidUTF8(pod.Labels[key], "\uFFFD"))
	}
	kills := status.OOMKills(pod)
	now := readingsOf(pod, kills)
	if now != u.readings || pod.Spec.NodeName != u.node.name || !slices.Equal(identity, u.identity) {
		u.identity = identity
		s.bind(u, pod.Spec.NodeName)
		s.judge(u, now)
		u.chunk.touch()
	}

	isNews := listed[""] || listed[pod.Namespace]
	s.counters.noteKills(u, kills, isNews)
	fate := u.verdict()
	if pod.DeletionTimestamp != nil && s.podSource == sourceDown && s.nodeSource == sourceUp {
		fate = u.outlook.On(u.node.stateAtDeletion(pod))
	}
	s.counters.noteFate(u, fate, isNews, s.nodeSource)
}

func (s *unitStore) create(pod *corev1.Pod) *unit {
	u := &unit{uid: maphash.Comparable(uidSeed, pod.UID)}
	if s.byName[pod.Namespace] == nil {
		s.byName[pod.Namespace] = map[string]*unit{}
	}
	s.byName[pod.Namespace][pod.Name] = u
	s.bind(u, pod.Spec.NodeName)
	s.inState[u.verdict().State]++
	u.chunk = s.table.add(u)
	return u
}

// judge is the one place where a unit's verdict changes.
func (s *unitStore) judge(u *unit, r readings) {
	before := u.verdict()
	u.readings, u.nodeState = r, s.stateOf(u.node)
	if after := u.verdict(); after != before {
		s.inState[before.State]--
		s.inState[after.State]++
		u.chunk.touch()
	}
}

func (s *unitStore) drop(u *unit) {
	namespace, name := u.identity[0], u.identity[1]
	delete(s.byName[namespace], name)
	if len(s.byName[namespace]) == 0 {
		delete(s.byName, namespace)
	}
	s.inState[u.verdict().State]--
	s.unbind(u)
	s.table.remove(u, u.chunk)
}

func (s *unitStore) remove(pod *corev1.Pod) { s.drop(s.byName[pod.Namespace][pod.Name]) }

func (s *unitStore) removeOlder(scope string, epoch uint32) {
	namespaces := []string{scope}
	if scope == "" {
		namespaces = slices.Collect(maps.Keys(s.byName))
	}
	for _, namespace := range namespaces {
		for _, u := range s.byName[namespace] {
			if u.epoch < epoch {
				s.drop(u)
			}
		}
	}
}

func (s *unitStore) setAvailability(now availability) { s.podSource = now }
