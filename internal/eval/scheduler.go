package eval

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/lookup"
	"github.com/radixlut/radixlut/internal/scheme"
)

// maxFlights bounds the launches that are queued on a device, of all kinds.
const maxFlights = 24

// A scheduler is the goroutine that queues the launches of a lane. They all run
// in one order, so a job's next wave can follow its last without the host
// waiting for that. policy.go decides what each launch holds.
type scheduler struct {
	lane  *lane
	shape lookup.Shape
	solo  *lookup.Object

	mu        sync.Mutex
	inbox     []*job
	cancelled bool // some job is
	wake      chan struct{}
	stopped   chan struct{}

	// The rest belongs to the goroutine.
	running   []*job // with lookups to queue, the oldest first
	calls     []*job // those of them that are not rows of a batch
	finishing []*job // with only results to queue, calls first
	flights   []flight
	merger    merger
	spread    spread

	lastShared time.Duration // the cost of the last shared wave
	credit     time.Duration // what express waves may take before the next
}

// A flight is a launch that has not been seen to complete.
type flight struct {
	fence  *device.Fence
	shared time.Duration // its cost, if it is a shared wave
}

func newScheduler(l *lane, member, depth int) (*scheduler, error) {
	g, err := l.engine.group.Solo(member)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	s := &scheduler{
		lane: l, shape: shapeFor(l.round, 4, depth),
		wake: make(chan struct{}, 1), stopped: make(chan struct{}),
		merger: merger{tables: make(map[*scheme.Table]uint32)},
	}
	if s.solo, err = lookup.New(g, s.shape); err != nil {
		return nil, err
	}
	go s.loop()
	return s, nil
}

// submit hands over a job, for which the scheduler will send one outcome.
func (s *scheduler) submit(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbox = append(s.inbox, j)
	s.notify()
}

// cancel hastens that outcome.
func (s *scheduler) cancel(j *job) {
	j.cancelled.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelled = true
	s.notify()
}

func (s *scheduler) notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// close follows the release of every job.
func (s *scheduler) close() {
	close(s.wake)
	<-s.stopped
	s.solo.Close()
}

func (s *scheduler) loop() {
	defer close(s.stopped)
	for open := true; open; {
		if s.collect(); s.step() {
			continue
		}
		var landed <-chan struct{}
		if len(s.flights) > 0 && len(s.running)+len(s.finishing) > 0 {
			landed = s.flights[0].fence.Done()
		}
		select {
		case _, open = <-s.wake:
		case <-landed:
		}
	}
}

// collect takes note of new jobs, cancelled ones, and completed launches.
func (s *scheduler) collect() {
	s.mu.Lock()
	inbox, cancelled := s.inbox, s.cancelled
	s.inbox, s.cancelled = nil, false
	s.mu.Unlock()

	for _, j := range inbox {
		if j.wave == nil {
			s.finish(j)
			continue
		}
		if s.running = append(s.running, j); j.class != batchRow {
			s.calls = append(s.calls, j)
		}
	}
	if cancelled {
		s.drop(context.Canceled, func(j *job) bool { return j.cancelled.Load() })
	}
	s.flights = slices.DeleteFunc(s.flights, func(f flight) bool {
		select {
		case <-f.fence.Done():
			return true
		default:
			return false
		}
	})
}

// finish takes a job whose lookups are all queued.
func (s *scheduler) finish(j *job) {
	switch {
	case len(j.program.Plan.Results) == 0:
		j.planned <- outcome{last: j.uploaded} // it has no lookups either
	case j.class == batchRow:
		s.finishing = append(s.finishing, j)
	default:
		firstRow := slices.IndexFunc(s.finishing, func(j *job) bool { return j.class == batchRow })
		if firstRow < 0 {
			firstRow = len(s.finishing)
		}
		s.finishing = slices.Insert(s.finishing, firstRow, j)
	}
}

// drop ends the chosen jobs with an error.
func (s *scheduler) drop(err error, chosen func(*job) bool) {
	var dropped []*job
	remove := func(j *job) bool {
		if !chosen(j) {
			return false
		}
		dropped = append(dropped, j)
		return true
	}
	s.running, s.finishing = slices.DeleteFunc(s.running, remove), slices.DeleteFunc(s.finishing, remove)
	s.merger.reset(s.shape)
	s.listCalls()

	a := s.lane.arena
	a.swap.RLock()
	last := a.last
	a.swap.RUnlock()
	for _, j := range dropped {
		j.planned <- outcome{last, err}
	}
}

// listCalls follows the removal of running jobs.
func (s *scheduler) listCalls() {
	clear(s.calls)
	s.calls = s.calls[:0]
	for _, j := range s.running {
		if j.class != batchRow {
			s.calls = append(s.calls, j)
		}
	}
	if !slices.Contains(s.running, s.spread.job) {
		s.spread.close()
	}
}

// launchWave queues the merged wave on o, and moves its jobs on.
func (s *scheduler) launchWave(o *lookup.Object, shared time.Duration) {
	m := &s.merger
	_, ok := s.launch(o, shared, func(ctx context.Context, blocks *device.Buffer) error {
		err := o.Load(ctx, &m.wave)
		if err == nil {
			_, err = o.Run(ctx, blocks, blocks)
		}
		return err
	})
	if !ok {
		return
	}
	var done []*job
	for _, j := range m.jobs {
		if j.queued, j.left = j.queued+j.taken, j.left-j.taken; j.queued == len(j.wave.Sums) {
			if j.nextWave(); j.wave == nil {
				done = append(done, j)
			}
		}
	}
	m.reset(s.shape)
	if len(done) > 0 {
		s.running = slices.DeleteFunc(s.running, func(j *job) bool { return j.wave == nil })
		s.listCalls()
		for _, j := range done {
			s.finish(j)
		}
	}
}

// launchResults queues the merged results, and gives back the jobs that have
// all of theirs.
func (s *scheduler) launchResults() {
	m := &s.merger
	fence, ok := s.launch(s.solo, 0, func(ctx context.Context, blocks *device.Buffer) error {
		_, err := s.solo.Combine(ctx, blocks, blocks, m.wave.Sums, m.wave.Terms, m.slots)
		return err
	})
	if !ok {
		return
	}
	done := 0
	for _, j := range m.jobs {
		if j.queued += j.taken; j.queued == len(j.program.Plan.Results) {
			j.planned <- outcome{last: fence}
			done++
		}
	}
	m.reset(s.shape)
	s.finishing = slices.Delete(s.finishing, 0, done)
}

// launch calls queue when o follows the last launch, and the inputs of the
// merged jobs. If that fails it ends those jobs, and no others.
func (s *scheduler) launch(o *lookup.Object, shared time.Duration, queue func(context.Context, *device.Buffer) error) (*device.Fence, bool) {
	a := s.lane.arena
	a.swap.RLock()
	err := o.Queue().Wait(a.last)
	for _, j := range s.merger.jobs {
		if err == nil {
			err, j.uploaded = o.Queue().Wait(j.uploaded), nil
		}
	}
	if err == nil {
		err = queue(context.Background(), a.buffer)
		a.last = o.Queue().Mark()
	}
	fence := a.last
	a.swap.RUnlock()

	s.flights = append(s.flights, flight{fence, shared})
	if err != nil {
		s.drop(err, func(j *job) bool { return j.taken > 0 })
	}
	return fence, err == nil
}
