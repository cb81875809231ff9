package cluster

import (
	"bytes"
	"errors"
	"math/rand"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/computing-unit-exporter/computing-unit-exporter/internal/fixture"
)

func clearUnread(object runtime.Object) {
	switch o := object.(type) {
	case *corev1.PodList:
		for i := range o.Items {
			clearUnread(&o.Items[i])
		}
	case *corev1.NodeList:
		for i := range o.Items {
			clearUnread(&o.Items[i])
		}
	case *corev1.Node:
		o.ManagedFields, o.Status.Images = nil, nil
	case *corev1.Pod:
		o.ManagedFields = nil
		for _, containers := range [][]corev1.Container{o.Spec.Containers, o.Spec.InitContainers} {
			for i := range containers {
				c := &containers[i]
				c.Command, c.Args, c.Env, c.VolumeMounts = nil, nil, nil, nil
			}
		}
	}
}

func TestPruningDropsTheUnreadFieldsAndNoOthers(t *testing.T) {
	scheme := coreScheme()
	codec := protobuf.NewSerializer(scheme, scheme)
	random := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), serializer.NewCodecFactory(scheme)).NilChance(0.2).NumElements(1, 2)
	for range 10 {
		for _, kind := range []string{"Pod", "PodList", "Node", "NodeList", "Status"} {
			object, _ := scheme.New(corev1.SchemeGroupVersion.WithKind(kind))
			random.Fill(object)
			object.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
			if accessor, ok := object.(metav1.Object); ok {
				accessor.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "kubelet"}})
			}
			data, err := runtime.Encode(codec, object)
			want, wantErr := runtime.Decode(codec, data)
			got, gotErr := runtime.Decode(pruningDecoder{codec}, data)
			if err := errors.Join(err, wantErr, gotErr); err != nil {
				t.Fatal(err)
			}
			if clearUnread(want); !reflect.DeepEqual(want, got) {
				t.Fatalf("%s (-want +got):\n%s", kind, cmp.Diff(want, got))
			}
		}
	}
}

func FuzzPruningKeepsWhatDecodes(f *testing.F) {
	whole, _ := fixture.Unit("units", 1, "a").Marshal()
	f.Add(whole)
	f.Add(whole[:len(whole)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, got corev1.Pod
		pruned := prune(bytes.Clone(data), inPod)
		if want.Unmarshal(data) != nil {
			return
		}
		if got.Unmarshal(pruned) != nil || !reflect.DeepEqual(want.Status, got.Status) {
			t.Errorf("-want +got:\n%s", cmp.Diff(want, got))
		}
	})
}
