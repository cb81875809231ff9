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
	// watchPace spaces out watches that end at once; maxBriefWatches of them in a row are a fault.
	watchPace       = 500 * time.Millisecond
	maxBriefWatches = 16
)

var errDropped = errors.New("the connection was dropped")

// stream is an open watch. Its context ends if the server does not end it in time.
type stream struct {
	watch.Interface
	watchdog *time.Timer
	overdue  func() error
	release  func()
}

// follow chains watches, each from where the last ended, with no gap in being current.
func (f *feed) follow(ctx context.Context) error {
	for brief := 0; brief < maxBriefWatches; {
		opened, version := time.Now(), f.version
		events, err := f.watch(ctx, watchSpan)
		if err != nil {
			return err
		}
		f.succeed()
		if err := f.consume(events); err != nil {
			return f.fault("watch", err)
		}
		if brief++; f.version != version || time.Since(opened) > watchPace {
			brief = 0
		} else {
			sleep(ctx, watchPace-time.Since(opened))
		}
	}
	return f.fault("watch", errDropped)
}

func (f *feed) watch(ctx context.Context, span time.Duration) (stream, error) {
	options := f.selection
	options.ResourceVersion, options.TimeoutSeconds = f.version, new(int64(span.Seconds()))
	s, err := f.open(ctx, f.client, options)
	if err == nil {
		s.watchdog.Reset(span + answerTimeout)
	}
	return s, err
}

func (f *feed) open(ctx context.Context, client *rest.RESTClient, options metav1.ListOptions) (stream, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	watchdog := time.AfterFunc(answerTimeout, func() { cancel(context.DeadlineExceeded) })
	s := stream{watchdog: watchdog, overdue: func() error { return context.Cause(ctx) }, release: func() { watchdog.Stop(); cancel(nil) }}

	options.Watch, options.AllowWatchBookmarks = true, true
	var err error
	s.Interface, err = f.request(client, &options).Watch(ctx)
	// On a reset or a time-out, client-go returns no error but an empty stand-in.
	if _, opened := s.Interface.(*watch.StreamWatcher); !opened {
		defer s.release()
		return stream{}, f.fault("watch", cmp.Or(s.overdue(), err, errDropped))
	}
	return s, nil
}

// consume applies events until the watch ends. It returns nil if the next watch can go on from there.
func (f *feed) consume(s stream) error {
	defer s.release()
	defer s.Stop()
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
