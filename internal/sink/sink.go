// Package sink is the contract between the sources (a cluster, files) and those
// who take their objects (the collector, explain).
package sink

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/computing-unit-exporter/computing-unit-exporter/cpu"
)

// Sink takes the objects of one kind, from several goroutines. collector.Feed documents the methods.
type Sink[T any] interface {
	Lifecycle
	Put(T)
	Delete(T)
}

// Lifecycle is the part of a Sink that does not depend on the kind.
type Lifecycle interface {
	Replace(scope string, list func() error) error
	SetCurrent(scope string, current bool)
	SetAbsent()
}

// Sinks are where a source's objects go. Nodes and Pools are not read if they are nil.
type Sinks struct {
	Pods  Sink[*corev1.Pod]
	Nodes Sink[*corev1.Node]
	Pools Sink[cpu.Pool]
}

// Selection says which pods are units.
type Selection struct {
	Namespaces []string // none means all
	Labels     labels.Selector
	// Name, if set, lets a source skip the pods with other names.
	Name string
}

// Scopes lists each namespace once, or "" for all.
func (s Selection) Scopes() []string {
	if s.everywhere() {
		return []string{""}
	}
	return slices.Compact(slices.Sorted(slices.Values(s.Namespaces)))
}

// Fields selects Name on an API server.
func (s Selection) Fields() fields.Selector {
	if s.Name == "" {
		return fields.Everything()
	}
	return fields.OneTermEqualSelector("metadata.name", s.Name)
}

// Matches applies the namespaces and labels as an API server would.
func (s Selection) Matches(pod *corev1.Pod) bool {
	return (s.everywhere() || slices.Contains(s.Namespaces, pod.Namespace)) && s.Labels.Matches(labels.Set(pod.Labels))
}

func (s Selection) everywhere() bool {
	return len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, "")
}

// String describes the selection in a message.
func (s Selection) String() string {
	description := fmt.Sprintf("the selector %q", s.Labels)
	if !s.everywhere() {
		description += " in namespace " + strings.Join(s.Scopes(), ", ")
	}
	return description
}
