// Package cluster reads pods, Nodes and NodePools from an API server, and says
// truthfully whether what it has read is current.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		return nil, errors.New("no cluster is configured: check --kubeconfig, $KUBECONFIG and --context, read a saved dump with --file, or run `demo` to see a sample")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the kubeconfig: %w", err)
	}
	return config, nil
}

// pingSettings drop a dead connection in 12 s. By default every retry would go on using
// it for 45 s, long after the server is back. client-go takes them only from the environment.
var pingSettings = map[string]string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS": "4", "HTTP2_PING_TIMEOUT_SECONDS": "8"}

// clients reach one API group.
type clients struct {
	client *rest.RESTClient
	// bulk speaks HTTP/1.1, for streamed lists. HTTP/2 would acknowledge
	// each object with a packet, and buffer megabytes of them in our heap.
	bulk *rest.RESTClient
}

// newClients avoids the full clientset, which would double the binary and its memory.
func newClients(base *rest.Config) (core, karpenter clients, err error) {
	for name, seconds := range pingSettings {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), seconds)); err != nil {
			return core, karpenter, err
		}
	}
	config := rest.CopyConfig(base)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.NegotiatedSerializer = pruningCodecs{serializer.NewCodecFactory(coreScheme()).WithoutConversion()}
	if core, err = clientsFor(config); err != nil {
		return core, karpenter, err
	}

	config = dynamic.ConfigFor(base)
	config.APIPath, config.GroupVersion = "/apis", &schema.GroupVersion{Group: "karpenter.sh", Version: "v1"}
	karpenter, err = clientsFor(config)
	return core, karpenter, err
}

func coreScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Pod{}, &corev1.PodList{}, &corev1.Node{}, &corev1.NodeList{}, &metav1.Status{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	return scheme
}

func clientsFor(config *rest.Config) (c clients, err error) {
	config.QPS = -1 // pages are fetched one after another, and retries back off
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if c.client, err = rest.RESTClientFor(config); err != nil {
		return c, err
	}
	config.NextProtos = []string{"http/1.1"}
	c.bulk, err = rest.RESTClientFor(config)
	return c, err
}
