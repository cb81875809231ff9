package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/watch"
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
	overdue func() error
	release func()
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
	ctx, cancel := context.WithCancelCause(ctx)
	watchdog := time.AfterFunc(answerTimeout, func() { cancel(context.DeadlineExceeded) })
	s := stream{overdue: func() error { return context.Cause(ctx) }, release: func() { watchdog.Stop(); cancel(nil) }}

	options := f.selection
	options.Watch, options.AllowWatchBookmarks = true, true
	options.ResourceVersion, options.TimeoutSeconds = f.version, new(int64(span.Seconds()))
	var err error
	s.Interface, err = f.request(&options).Watch(ctx)
	// On a reset or a time-out, client-go returns no error but an empty stand-in.
	if _, opened := s.Interface.(*watch.StreamWatcher); !opened {
		defer s.release()
		return stream{}, f.fault("watch", cmp.Or(s.overdue(), err, errDropped))
	}
	watchdog.Reset(span + answerTimeout)
	return s, nil
}

// consume applies events until the watch ends. It returns nil if the next watch can go on from there.
func (f *feed) consume(s stream) error {
	defer s.release()
	defer s.Stop()
	for event := range s.ResultChan() {
		var err error
		switch event.Type {
		case watch.Added, watch.Modified:
			err = f.put(event.Object)
		case watch.Deleted:
			err = f.delete(event.Object)
		case watch.Error:
			err = cmp.Or(s.overdue(), apierrors.FromObject(event.Object))
		case watch.Bookmark:
		}
		if err != nil {
			return err
		}
		if f.version, err = meta.NewAccessor().ResourceVersion(event.Object); err != nil {
			return err
		}
	}
	return s.overdue()
}

// isVersionUnusable covers a version that is too old and, after a restore of etcd, one that is too new.
func isVersionUnusable(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsTimeout(err)
}
