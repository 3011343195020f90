package eval

import (
	"errors"
	"time"

	"github.com/radixlut/radixlut/internal/device"
)

// A lane is the part of an engine on one device.
type lane struct {
	engine *Engine
	layout device.Layout
	round  int // the most lookups in a merged wave

	// Copies have streams of their own, so they overlap the waves.
	up, down *device.Queue

	arena     *arena
	stages    *stages
	scheduler *scheduler

	backlog int // the work of its jobs; under engine.mu
}

// roundOf returns the lookups in a full wave. A GPU with the wide kernel is at
// its best with exactly its width. Narrower devices take a few times theirs, so
// that lookups share passes over the key.
func roundOf(l device.Layout) int {
	const wide, most = 512, 4
	return l.Width() * min((wide+l.Width()-1)/l.Width(), most)
}

func newLane(e *Engine, member int) (_ *lane, err error) {
	m := e.group.Members()[member]
	l := &lane{engine: e, layout: m.Bootstrap.Layout, round: roundOf(m.Bootstrap.Layout)}
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	if l.up, err = m.Worker.Queue(); err != nil {
		return nil, err
	}
	if l.down, err = m.Worker.Queue(); err != nil {
		return nil, err
	}
	l.arena = newArena(l)

	// Stages and the scheduler's index arrays share the limit on pinned memory.
	for blocks, depth := stageBlocks, maxFlights; ; blocks, depth = blocks/2, max(depth/2, 1) {
		if l.stages, err = newStages(m.Worker, blocks); err == nil {
			if l.scheduler, err = newScheduler(l, member, depth); err == nil {
				return l, nil
			}
			l.stages.close()
			l.stages = nil
		}
		if !errors.Is(err, device.ErrOutOfMemory) || blocks == 1 {
			return nil, err
		}
	}
}

// close follows the release of every job.
func (l *lane) close() {
	if l.scheduler != nil {
		l.scheduler.close()
	}
	if l.stages != nil {
		l.stages.close()
	}
	for _, q := range []*device.Queue{l.up, l.down} {
		if q != nil {
			q.Release()
		}
	}
}

// finish estimates when l would have run its jobs and j, at its full rate.
func (l *lane) finish(j *job) time.Duration {
	return time.Duration(l.backlog+j.program.work()) * l.layout.Cost(l.round) / time.Duration(l.round)
}

// A class is a kind of job. Each has its own bound on admitted work, so none can
// keep another out.
type class int

const (
	quickCall class = iota // all of its waves take no longer than one round
	longCall
	batchRow
	classes
)

func (l *lane) classify(j *job) class {
	if j.batch != nil {
		return batchRow
	}
	left := l.layout.Cost(l.round)
	for i := range j.program.Plan.Waves {
		if left -= l.layout.Cost(len(j.program.Plan.Waves[i].Sums)); left < 0 {
			return longCall
		}
	}
	return quickCall
}

// window returns how many rows of p keep l busy.
//
// One round takes round·waves/lookups rows. Twice that lets a second set be
// copied in while the first computes, and four more rounds' worth cover the
// rows on their way in and out.
func (l *lane) window(p *Program) int {
	const least = 8
	return max(least, l.round*(2*len(p.Plan.Waves)+4)/max(p.work(), len(p.Plan.Results)))
}
