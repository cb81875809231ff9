package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

const (
	// watchSpan is short, because the end of a watch is the only heartbeat that passes
	// every proxy, and its start is the only time that the server checks our rights.
	watchSpan = 30 * time.Second
	// answerTimeout is how late the server may be to open a watch, or to end one.
	answerTimeout = 8 * time.Second
	// leaseSpan is how long a feed stays current with no watch that has brought an event or run its course.
	leaseSpan = 50 * time.Second
	// watchPace spaces out watches that end at once.
	watchPace = 500 * time.Millisecond
)

var errDropped = errors.New("the connection was dropped")

// stream is an open watch. Its context ends if the server does not end it in time.
type stream struct {
	watch.Interface
	watchdog *time.Timer
	overdue  func() error
	release  func()
}

func (s stream) close() {
	s.Stop()
	s.release()
}

// follow chains watches, each from where the last ended, with no gap in being current.
func (f *feed) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The lease acts by itself, because a request that waits for a credential plugin ignores its context.
	expired := f.fault("watch", context.DeadlineExceeded)
	lease := time.AfterFunc(leaseSpan, func() { cancel(); f.markDown(expired) })
	defer lease.Stop()

	for {
		opened, version := time.Now(), f.version
		events, err := f.watch(ctx, watchSpan)
		if err == nil {
			if ctx.Err() == nil { // else it opened after the lease ran out
				f.succeed()
			}
			err = f.fault("watch", f.consume(events))
		}
		if ctx.Err() != nil {
			return expired
		} else if err != nil {
			return err
		}
		// client-go hides a watch that was cut, so one that ends early and empty proves nothing.
		if f.version != version || time.Since(opened) > watchSpan-time.Second {
			lease.Reset(leaseSpan)
		} else {
			sleep(ctx, watchPace-time.Since(opened))
		}
	}
}

// confirm makes a consistent read now and then. A server that has lost its etcd goes on serving watches from its cache.
func (f *feed) confirm(ctx context.Context) error {
	if time.Since(f.confirmed) < watchSpan/2 {
		return nil
	}
	// With a selector, the server might read every object to find one.
	err := f.request(f.client, &metav1.ListOptions{Limit: 1}).Timeout(answerTimeout).Do(ctx).Error()
	if err == nil {
		f.confirmed = time.Now()
	}
	return f.fault("list", err)
}

func (f *feed) watch(ctx context.Context, span time.Duration) (stream, error) {
	if err := f.confirm(ctx); err != nil {
		return stream{}, err
	}
	options := f.watchOptions()
	options.ResourceVersion, options.TimeoutSeconds = f.version, new(int64(span.Seconds()))
	s, err := f.open(ctx, f.request(f.client, &options))
	if err == nil {
		s.watchdog.Reset(span + answerTimeout)
	}
	return s, err
}

func (e endpoint) watchOptions() metav1.ListOptions {
	options := e.selection
	options.Watch, options.AllowWatchBookmarks = true, true
	return options
}

func (f *feed) open(ctx context.Context, request *rest.Request) (stream, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	watchdog := time.AfterFunc(answerTimeout, func() { cancel(context.DeadlineExceeded) })
	s := stream{watchdog: watchdog, overdue: func() error { return context.Cause(ctx) }, release: func() { watchdog.Stop(); cancel(nil) }}

	var err error
	s.Interface, err = request.Watch(ctx)
	// On a reset or a time-out, client-go returns no error but an empty stand-in.
	if _, opened := s.Interface.(*watch.StreamWatcher); !opened {
		defer s.release()
		return stream{}, f.fault("watch", cmp.Or(s.overdue(), err, errDropped))
	}
	return s, nil
}

// consume applies events until the watch ends. It returns nil if the next watch can go on from there.
func (f *feed) consume(s stream) error {
	defer s.close()
	for event := range s.ResultChan() {
		object, err := f.apply(event)
		if err != nil {
			return cmp.Or(s.overdue(), err)
		}
		f.version = object.GetResourceVersion()
	}
	return s.overdue()
}

func (f *feed) apply(event watch.Event) (object metav1.Object, err error) {
	switch event.Type {
	case watch.Added, watch.Modified:
		err = f.put(event.Object)
	case watch.Deleted:
		err = f.delete(event.Object)
	case watch.Error:
		err = apierrors.FromObject(event.Object)
	case watch.Bookmark:
	}
	if err != nil {
		return nil, err
	}
	return meta.Accessor(event.Object)
}

// isVersionUnusable covers a version that is too old and, after a restore of etcd, one that is too new.
func isVersionUnusable(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsTimeout(err)
}

// isServerFailure leaves out the event that cannot be decoded, which client-go also reports as a 500.
func isServerFailure(err error) bool {
	return (apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err)) &&
		!apierrors.HasStatusCause(err, "ClientWatchDecoding")
}
