package eval

import (
	"cmp"
	"slices"
	"time"

	"github.com/radixlut/radixlut/internal/lookup"
)

// sharedFlights is one wave that runs and one that is ready to. Any more would
// only be formed before the jobs that could have joined them arrive.
const sharedFlights = 2

// step queues the next launch, and reports whether there was one to queue now.
func (s *scheduler) step() bool {
	return len(s.flights) < s.shape.Depth && (s.stepResults() || s.stepExpress() || s.stepShared())
}

// stepResults gathers the results of finished jobs. A batch whose rows all end
// at once leaves half of the flights to waves.
func (s *scheduler) stepResults() bool {
	if len(s.finishing) == 0 || s.finishing[0].class == batchRow && len(s.flights) > s.shape.Depth/2 {
		return false
	}
	s.merger.addResults(s.finishing)
	s.launchResults()
	return true
}

// stepExpress runs a narrow wave of the quick calls alone, right behind what is
// in flight, where each of their waves would otherwise take a whole round.
// Between two shared waves these take no longer than the first did, so the other
// jobs keep at least half of the device.
func (s *scheduler) stepExpress() bool {
	var quick []*job
	ready := 0
	for _, j := range s.calls {
		if j.class == quickCall {
			quick, ready = append(quick, j), ready+len(j.wave.Sums)-j.queued
		}
	}
	if len(quick) == 0 || len(quick) == len(s.running) {
		return false
	}
	cost := s.lane.layout.Cost(ready)
	if cost > s.credit || 2*cost > s.lastShared {
		return false
	}
	s.credit -= cost
	s.merger.addLookups(quick, s.shape.Lookups)
	s.launchWave(s.solo, 0)
	return true
}

// stepShared runs a wave of up to one round, from all jobs. The calls that are
// nearest their end get the first three quarters, and the oldest jobs the rest,
// so short calls are served first and nobody starves.
func (s *scheduler) stepShared() bool {
	if len(s.running) == 0 {
		return false
	}
	waves, ahead := 0, time.Duration(0)
	for _, f := range s.flights {
		if f.shared > 0 {
			waves, ahead = waves+1, ahead+f.shared
		}
	}
	// A job that is alone has nobody to wait for, and queues a round's time of waves.
	alone := s.running[0].alone()
	if waves >= sharedFlights && (!alone || ahead >= s.lane.layout.Cost(s.lane.round)) {
		return false
	}

	o, shape := s.solo, s.shape
	if alone && s.spread.open(s.lane, s.running[0], s.shape.Depth) {
		o, shape = s.spread.object, s.spread.shape
	}
	m := &s.merger
	m.reset(shape)
	slices.SortStableFunc(s.calls, func(a, b *job) int { return cmp.Compare(a.left, b.left) })
	m.addLookups(s.calls, shape.Lookups*3/4)
	m.addLookups(s.running, shape.Lookups)
	s.lastShared = max(s.lane.layout.Cost(min(m.len(), s.lane.round)), 1)
	s.credit = s.lastShared
	s.launchWave(o, s.lastShared)
	return true
}

// A spread is a lookup object over the whole group, for a job that has all the
// devices to itself. It lives only as long as the job runs, so that its buffers
// never crowd out an arena.
type spread struct {
	job    *job
	object *lookup.Object // nil if the job does not fan out
	shape  lookup.Shape
}

// open reports whether j fans out. It does if that would shorten its widest
// wave, and the devices have the memory.
func (s *spread) open(l *lane, j *job, depth int) bool {
	if e := l.engine; s.job != j && l == e.lanes[0] && len(e.lanes) > 1 {
		s.close()
		s.job = j
		widest, rounds := len(j.wave.Sums), 0
		for i := range j.later {
			widest = max(widest, len(j.later[i].Sums))
		}
		for _, l := range e.lanes {
			rounds += l.round
		}
		widest = min(widest, rounds)
		if e.group.Split(widest, nil)[0] < widest {
			s.shape = shapeFor(widest, 2, depth)
			s.object, _ = lookup.New(e.group, s.shape) // without it, the lane runs the job alone
		}
	}
	return s.job == j && s.object != nil
}

func (s *spread) close() {
	if s.object != nil {
		s.object.Close()
	}
	*s = spread{}
}
