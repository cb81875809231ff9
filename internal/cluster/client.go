// Package cluster reads pods, Nodes and NodePools from an API server, and says
// truthfully whether what it has read is current.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // for kubeconfigs with that auth provider
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// LoadConfig finds the cluster as kubectl does, and else takes the one that it runs in.
func LoadConfig(kubeconfig, context string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	rules.MigrationRules = nil // they write to the home directory
	overrides := &clientcmd.ConfigOverrides{CurrentContext: context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig, read a saved dump with --file, or run `demo` to see a sample")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the kubeconfig: %w", err)
	}
	return config, nil
}

// pingSettings drop a dead connection in 12 s. By default every retry would go on using
// it for 45 s, long after the server is back. client-go takes them only from the environment.
var pingSettings = map[string]string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS": "4", "HTTP2_PING_TIMEOUT_SECONDS": "8"}

// newClients avoids the full clientset, which would double the binary and its memory.
func newClients(base *rest.Config) (core, karpenter *rest.RESTClient, err error) {
	for name, seconds := range pingSettings {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), seconds)); err != nil {
			return nil, nil, err
		}
	}
	base = rest.CopyConfig(base)
	base.QPS = -1 // pages are fetched one after another, and retries back off
	base.WarningHandlerWithContext = rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(base)
	if err != nil {
		return nil, nil, err
	}

	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Pod{}, &corev1.PodList{}, &corev1.Node{}, &corev1.NodeList{}, &metav1.Status{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	config := rest.CopyConfig(base)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if core, err = rest.RESTClientForConfigAndClient(config, httpClient); err != nil {
		return nil, nil, err
	}

	config = dynamic.ConfigFor(base)
	config.APIPath, config.GroupVersion = "/apis", &schema.GroupVersion{Group: "karpenter.sh", Version: "v1"}
	karpenter, err = rest.RESTClientForConfigAndClient(config, httpClient)
	return core, karpenter, err
}

const (
	// pageSize bounds memory during a list: a page is dropped before the next is fetched.
	pageSize    = 250
	pageTimeout = 30 * time.Second
)

// endpoint is one resource in one scope: a namespace, or "" for all.
type endpoint struct {
	client          *rest.RESTClient
	resource, scope string
	selection       metav1.ListOptions
	newList         func() runtime.Object
}

func newPodList() runtime.Object  { return &corev1.PodList{} }
func newNodeList() runtime.Object { return &corev1.NodeList{} }
func newPoolList() runtime.Object { return &unstructured.UnstructuredList{} }

// request retries once, where client-go would ten times while the data grew stale.
func (e endpoint) request(options *metav1.ListOptions) *rest.Request {
	return e.client.Get().MaxRetries(1).NamespaceIfScoped(e.scope, e.scope != "").Resource(e.resource).
		SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// list visits every object of one consistent snapshot, and returns that snapshot's version.
func (e endpoint) list(ctx context.Context, visit func(runtime.Object) error) (string, error) {
	options := e.selection
	options.Limit = pageSize
	for {
		page := e.newList()
		if err := e.request(&options).Timeout(pageTimeout).Do(ctx).Into(page); err != nil {
			return "", err
		}
		if err := meta.EachListItem(page, visit); err != nil {
			return "", err
		}
		position := page.(metav1.ListInterface)
		if options.Continue = position.GetContinue(); options.Continue == "" {
			return position.GetResourceVersion(), nil
		}
	}
}
