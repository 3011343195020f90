package devicetest

import (
	"errors"
	"maps"

	"github.com/radixlut/radixlut/internal/device"
)

// A stream checks each operation when it is queued. A goroutine for each then
// waits for its turn, and runs it to completion on the wrapped stream.
type stream struct {
	owner    *Backend
	inner    device.Stream
	finished device.Event
	clock    clock
	tail     chan struct{} // closed when the last operation has run
	closed   bool
}

// NewStream returns a checked stream.
func (b *Backend) NewStream() (device.Stream, error) {
	defer b.lock()()
	if err := b.err(); err != nil {
		return nil, err
	}
	inner, err := b.inner.NewStream()
	if err != nil {
		return nil, err
	}
	finished, err := b.inner.NewEvent()
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	b.counts.Streams++
	b.live++
	s := &stream{owner: b, inner: inner, finished: finished, clock: make(clock), tail: make(chan struct{})}
	close(s.tail)
	return s, nil
}

// begin advances the clock of s for a new operation.
func (s *stream) begin() error {
	if s.closed {
		return s.owner.checker.report("use after release: a closed stream of %s", s.owner.name)
	}
	s.clock.join(s.owner.checker.host)
	s.clock[s]++
	return s.owner.err()
}

// then queues do after all that s holds.
func (s *stream) then(do func()) {
	previous, done := s.tail, make(chan struct{})
	s.tail = done
	go func() {
		<-previous
		do()
		close(done)
	}()
}

// run queues a call of the wrapped stream.
func (s *stream) run(call func() error) {
	c := s.owner.checker
	s.then(func() {
		c.dawdle()
		c.mu.Lock()
		gate := s.owner.gate
		c.mu.Unlock()
		select {
		case <-gate:
		case <-s.owner.lost:
		}
		c.running.Lock()
		defer c.running.Unlock()
		if closed(s.owner.lost) {
			return
		}
		if err := errors.Join(call(), s.inner.Record(s.finished), s.finished.Sync()); err != nil {
			defer s.owner.lock()()
			_ = c.report("%s failed: %v", s.owner.name, err)
			s.owner.lose()
		}
	})
}

func (s *stream) Record(e device.Event) error {
	defer s.owner.lock()()
	ev, err := s.event(e)
	if err != nil {
		return err
	}
	if ev.owner != s.owner {
		return s.owner.checker.report("wrong device: %s records an event of %s", s.owner.name, ev.owner.name)
	}
	s.owner.counts.Records++
	ev.clock, ev.done = maps.Clone(s.clock), s.tail
	return nil
}

func (s *stream) Wait(e device.Event) error {
	defer s.owner.lock()()
	ev, err := s.event(e)
	if err != nil {
		return err
	}
	s.owner.counts.Waits++
	if done := ev.done; s.owner.flaws&DropsWaits == 0 {
		s.clock.join(ev.clock)
		s.then(func() { <-done })
	}
	return nil
}

func (s *stream) event(e device.Event) (*event, error) {
	ev, ok := e.(*event)
	switch c := s.owner.checker; {
	case !ok || ev.owner.checker != c:
		return nil, c.report("wrong device: %s gets a foreign event", s.owner.name)
	case ev.closed:
		return nil, c.report("use after release: a closed event of %s", ev.owner.name)
	}
	return ev, s.begin()
}

func (s *stream) Close() error {
	c := s.owner.checker
	c.running.Lock()
	defer c.running.Unlock()
	defer s.owner.lock()()
	if s.closed || !closed(s.tail) && !closed(s.owner.lost) {
		return c.report("use after release: a stream of %s is closed twice, or with work queued", s.owner.name)
	}
	s.closed = true
	s.owner.live--
	return errors.Join(s.finished.Close(), s.inner.Close())
}

type event struct {
	owner  *Backend
	clock  clock
	done   chan struct{}
	closed bool
}

// NewEvent returns a checked event.
func (b *Backend) NewEvent() (device.Event, error) {
	defer b.lock()()
	if err := b.err(); err != nil {
		return nil, err
	}
	b.counts.Events++
	b.live++
	e := &event{owner: b, done: make(chan struct{})}
	close(e.done)
	return e, nil
}

func (e *event) Done() (bool, error) {
	defer e.owner.lock()()
	if err := e.owner.err(); err != nil || !closed(e.done) {
		return false, err
	}
	e.owner.checker.host.join(e.clock)
	return true, nil
}

func (e *event) Sync() error {
	c, counts := e.owner.checker, &e.owner.counts
	c.mu.Lock()
	done, seen := e.done, e.clock
	counts.Syncs++
	counts.Syncing++
	counts.MostSyncing = max(counts.MostSyncing, counts.Syncing)
	c.mu.Unlock()

	select {
	case <-done:
		c.dawdle() // the later the host knows, the less order comes by luck
	case <-e.owner.lost:
	}

	defer e.owner.lock()()
	counts.Syncing--
	if err := e.owner.err(); err != nil {
		return err
	}
	c.host.join(seen)
	return nil
}

func (e *event) Close() error {
	defer e.owner.lock()()
	if e.closed {
		return e.owner.checker.report("use after release: an event of %s is closed twice", e.owner.name)
	}
	e.closed = true
	e.owner.live--
	return nil
}
