//go:build e2e && soak

package e2e

import (
	"flag"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/e2e/rig"
	"github.com/computing-unit-exporter/computing-unit-exporter/internal/fixture"
)

var soakUnits = flag.Int("units", 200_000, "units to create and delete")

// TestSoak passes units through the cluster in waves, each under a new name and on a new node.
func TestSoak(t *testing.T) {
	const wave = 2000
	cluster := rig.StartCluster(t, "--etcd-compaction-interval=1m")
	cluster.CreateNamespace("units")
	exporter := rig.StartExporter(t, "--kubeconfig", cluster.Kubeconfig)
	exporter.AwaitScrape(time.Minute, "all sources", allUp)

	each := func(first int, act func(id int) error) {
		var acts errgroup.Group
		acts.SetLimit(8)
		for id := first; id < first+wave; id++ {
			acts.Go(func() error { return act(id) })
		}
		rig.Must(t, acts.Wait())
	}
	pods := cluster.Core.Pods("units")
	var heaps, goroutines []float64
	for first := 0; first < *soakUnits; first += wave {
		each(first, func(id int) error {
			pod := fixture.Unit("units", id, fixture.FleetNode(id), fixture.OOMLoop(1), func(p *corev1.Pod) { p.Spec.Containers[0].Env = nil })
			if id%10 == 0 {
				return cluster.TryCreateUnit(pod)
			}
			_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
			return err
		})
		exporter.AwaitScrape(time.Minute, "the wave", func(s fixture.Scrape) bool { return s.Value("computing_units") == wave })
		each(first, func(id int) error { return pods.Delete(t.Context(), fixture.Name(id), *metav1.NewDeleteOptions(0)) })
		s := exporter.AwaitScrape(time.Minute, "the wave to go", func(s fixture.Scrape) bool { return s.Value("computing_units") == 0 })
		if kills := s.Value("computing_unit_oom_kills_total"); kills != float64(first+wave)/10 {
			t.Fatalf("%v kills after %d units", kills, first+wave)
		}
		// The collector's goal follows the live heap, where the heap in use swings with garbage.
		heaps, goroutines = append(heaps, s.Value("go_memstats_next_gc_bytes")/(1<<20)), append(goroutines, s.Value("go_goroutines"))
	}

	quarter := len(heaps) / 4
	for name, values := range map[string][]float64{"heap goal, MiB": heaps, "goroutines": goroutines} {
		early, late := slices.Max(values[:quarter]), slices.Max(values[3*quarter:])
		t.Logf("%s: at most %.1f in the first quarter, %.1f in the last", name, early, late)
		if late > 1.2*early {
			t.Errorf("%s grew", name)
		}
	}
}
