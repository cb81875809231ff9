package collector

import "sync"

// Feed takes the objects of one source. A source reads one or more scopes: a
// namespace each, or "" for all. It is up while none of them is down.
type Feed[T any] struct {
	mu    *sync.Mutex
	store store[T]
	// changed is called after each event, with mu held.
	changed func()

	down   map[string]struct{}
	listed map[string]bool
	// epoch rises with each list. What was last put in an earlier epoch is not in that list.
	epoch uint32
	// present is false for a source that is switched off or that the cluster lacks.
	present, everUp bool
}

type store[T any] interface {
	put(object T, epoch uint32, listed map[string]bool)
	remove(object T)
	removeOlder(scope string, epoch uint32)
	setAvailability(availability)
}

type availability uint8

const (
	sourceOff availability = iota
	sourceDown
	sourceUp
)

func newFeed[T any](c *Collector, s store[T]) *Feed[T] {
	return &Feed[T]{mu: &c.mu, store: s, changed: c.encodeSoon, down: map[string]struct{}{}, listed: map[string]bool{}}
}

// Put adds or updates an object. Until its scope has been through one whole
// Replace, what it shows is taken as already so, and no counter moves.
func (f *Feed[T]) Put(object T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.store.put(object, f.epoch, f.listed)
	f.changed()
}

// Delete judges the last state of an object, then forgets it.
func (f *Feed[T]) Delete(object T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.store.put(object, f.epoch, f.listed)
	f.store.remove(object)
	f.changed()
}

// Replace runs list, which must Put every object of the scope. If it succeeds,
// the scope's other objects are forgotten. Nothing is held twice meanwhile.
func (f *Feed[T]) Replace(scope string, list func() error) error {
	f.mu.Lock()
	f.epoch++
	epoch := f.epoch
	f.mu.Unlock()

	if err := list(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.store.removeOlder(scope, epoch)
	f.listed[scope] = true
	return nil
}

// SetCurrent says whether what the feed holds of a scope is current. A source
// with several scopes starts by setting them all to false.
func (f *Feed[T]) SetCurrent(scope string, current bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if current {
		delete(f.down, scope)
	} else {
		f.down[scope] = struct{}{}
	}
	f.present = true
	f.everUp = f.everUp || f.up()
	f.store.setAvailability(f.availability())
}

// SetAbsent says that the cluster does not have this kind. It is no fault.
func (f *Feed[T]) SetAbsent() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.present = false
	f.store.setAvailability(sourceOff)
}

func (f *Feed[T]) up() bool { return f.availability() == sourceUp }

func (f *Feed[T]) availability() availability {
	switch {
	case !f.present:
		return sourceOff
	case len(f.down) > 0:
		return sourceDown
	}
	return sourceUp
}
