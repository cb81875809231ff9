package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

const (
	// pageSize bounds memory during a list: a page is dropped before the next is fetched.
	pageSize    = 250
	pageTimeout = 30 * time.Second
)

// endpoint is one resource in one scope: a namespace, or "" for all.
type endpoint struct {
	clients
	resource, scope string
	selection       metav1.ListOptions
	newList         func() runtime.Object
}

func newPodList() runtime.Object  { return &corev1.PodList{} }
func newNodeList() runtime.Object { return &corev1.NodeList{} }
func newPoolList() runtime.Object { return &unstructured.UnstructuredList{} }

// request retries once, where client-go would ten times while the data grew stale.
func (e endpoint) request(client *rest.RESTClient, options *metav1.ListOptions) *rest.Request {
	return client.Get().MaxRetries(1).NamespaceIfScoped(e.scope, e.scope != "").Resource(e.resource).
		SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// pagedList puts every object of one consistent snapshot, and returns that snapshot's version.
func (f *feed) pagedList(ctx context.Context) (string, error) {
	options := f.selection
	options.Limit = pageSize
	for {
		page := f.newList()
		if err := f.request(f.client, &options).Timeout(pageTimeout).Do(ctx).Into(page); err != nil {
			return "", err
		}
		if err := meta.EachListItem(page, f.put); err != nil {
			return "", err
		}
		position := page.(metav1.ListInterface)
		if options.Continue = position.GetContinue(); options.Continue == "" {
			return position.GetResourceVersion(), nil
		}
	}
}

// streamList has the server send a list object by object, and returns its version.
// That costs both sides less than pages do.
func (f *feed) streamList(ctx context.Context) (string, error) {
	options := f.watchOptions()
	options.SendInitialEvents, options.ResourceVersionMatch = new(true), metav1.ResourceVersionMatchNotOlderThan
	s, err := f.open(ctx, f.request(f.bulk, &options).MaxRetries(0)) // else a long Retry-After would pass for a hang
	if err != nil {
		return "", err
	}
	defer s.close()
	for event := range s.ResultChan() {
		object, err := f.apply(event)
		if err != nil {
			return "", err
		}
		if event.Type == watch.Bookmark && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
			return object.GetResourceVersion(), nil
		}
		if event.Type == watch.Added { // other events would keep an ordinary watch going for ever
			s.watchdog.Reset(answerTimeout)
		}
	}
	return "", errDropped
}
