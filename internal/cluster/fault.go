package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// fault is a failed request. Its text never quotes the server's answer, which
// may hold a pod, and is the same on each retry, so that it is logged once.
type fault struct {
	verb string
	at   endpoint
	err  error
}

func (e endpoint) fault(verb string, err error) error {
	if err == nil {
		return nil
	}
	return &fault{verb, e, err}
}

func (f *fault) Unwrap() error { return f.err }

func (f *fault) Error() string {
	where := ""
	if f.at.scope != "" {
		where = " in namespace " + f.at.scope
	}
	return fmt.Sprintf("cannot %s %s%s: %s", f.verb, f.at.resource, where, f.cause())
}

func (f *fault) cause() string {
	var (
		answer  apierrors.APIStatus
		network *net.OpError
		request *url.Error
	)
	server := f.at.client.Get().URL().Host
	switch {
	case apierrors.IsForbidden(f.err):
		return "forbidden; " + f.remedy()
	case apierrors.IsUnauthorized(f.err):
		return "unauthorized; the API server does not accept the credentials"
	case errors.Is(f.err, context.DeadlineExceeded):
		return "no answer in time from " + server
	case errors.Is(f.err, errDropped), apierrors.HasStatusCause(f.err, "ClientWatchDecoding"):
		return "lost the connection to " + server
	case errors.As(f.err, &answer):
		code := int(answer.Status().Code)
		return fmt.Sprintf("the API server answered %d %s", code, http.StatusText(code))
	case errors.As(f.err, &network):
		return fmt.Sprintf("cannot reach %s: %v", server, network.Err) // without the local port, which varies
	case errors.As(f.err, &request):
		return fmt.Sprintf("cannot reach %s: %v", server, request.Err)
	}
	return "the answer from " + server + " was cut off or unreadable"
}

func (f *fault) remedy() string {
	switch {
	case f.at.resource != "pods":
		return "grant that verb, or pass --no-kube." + f.at.resource
	case f.at.scope == "":
		return "grant that verb cluster-wide, or pass --namespace"
	}
	return "grant that verb"
}
