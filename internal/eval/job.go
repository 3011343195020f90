package eval

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/value"
)

// A job is one row of a program, on its way through a lane.
type job struct {
	program *Program
	row     []*value.Value // nil once it is on the device, and in a dry run
	batch   *batch         // nil for a call
	lane    *lane
	class   class

	// The arena sets these before it sends on admitted.
	ticket   uint64
	load     int64
	base     int // the slot that is slot 0 of the plan
	admitted chan error

	// These are the scheduler's from the job's submission until it sends on
	// planned.
	uploaded  *device.Fence
	wave      *device.Wave  // nil once every lookup is queued
	later     []device.Wave // the waves after it
	queued    int           // the lookups of wave that are queued, and then the results
	taken     int           // those that the launch being formed adds
	left      int           // the lookups of all waves that are not queued
	cancelled atomic.Bool
	planned   chan outcome
}

// An outcome is the end of a job's time in the scheduler.
type outcome struct {
	last *device.Fence // follows all the work that was queued for the job
	err  error
}

// run takes an admitted job to its end.
func (j *job) run(ctx context.Context) ([]*value.Value, error) {
	l := j.lane
	if err := j.upload(ctx); err != nil {
		return nil, j.abandon(err, nil)
	}
	l.scheduler.submit(j)
	var o outcome
	select {
	case o = <-j.planned:
	case <-ctx.Done():
		l.scheduler.cancel(j)
		return nil, j.abandon(ctx.Err(), func() *device.Fence { return (<-j.planned).last })
	}

	var results []*value.Value
	if o.err == nil {
		results, o.err = j.download(ctx, o.last)
	}
	if o.err != nil {
		return nil, j.abandon(o.err, func() *device.Fence { return o.last })
	}
	j.release()
	return results, nil
}

// abandon returns at once, with the error for the caller. The job keeps its
// slots until its copies and its waves, if it has any, have drained.
func (j *job) abandon(err error, waves func() *device.Fence) error {
	go func() {
		if waves != nil {
			<-waves().Done()
		}
		<-j.lane.up.Mark().Done()
		<-j.lane.down.Mark().Done()
		j.release()
	}()
	return j.lane.engine.explain(err)
}

func (j *job) release() {
	j.lane.arena.release(j)
	j.lane.engine.unassign(j)
}

// upload queues the copies of the inputs, and readies j for the scheduler.
func (j *job) upload(ctx context.Context) error {
	l, plan := j.lane, j.program.Plan
	fix := findRepair(l.engine.key, j.program, j.row)
	inputs := rowReader{rest: j.row}
	j.row = nil
	for first := 0; first < len(plan.Inputs); first += l.stages.blocks {
		n := min(l.stages.blocks, len(plan.Inputs)-first)
		err := l.stages.with(ctx, j.class, func(stage *device.Buffer) (err error) {
			if words := device.View[uint64](stage.Bytes()); words != nil {
				inputs.read(words[:n*scheme.BlockWords])
				fix.addZeros(words[:n*scheme.BlockWords], first)
			}
			j.uploaded, err = l.arena.write(j.base+first, stage, n)
			return err
		})
		if err != nil {
			return err
		}
	}

	j.wave, j.later, j.left = fix.refresh(), plan.Waves, plan.Cost().Lookups
	if j.wave == nil {
		j.nextWave()
	} else {
		j.left += len(j.wave.Sums)
	}
	return nil
}

func (j *job) nextWave() {
	j.wave, j.queued = nil, 0
	if len(j.later) > 0 {
		j.wave, j.later = &j.later[0], j.later[1:]
	}
}

// download returns the results, which are in their slots after a fence.
func (j *job) download(ctx context.Context, ready *device.Fence) ([]*value.Value, error) {
	l, p := j.lane, j.program
	// A copy that is queued early holds a stage and blocks the stream, so only a
	// job that is alone saves itself this wait.
	early := j.alone() && len(p.Outputs) > 0
	if !early {
		if err := ready.Wait(ctx); err != nil {
			return nil, err
		}
	}
	outputs := rowWriter{owner: l.engine.Owner(), rest: p.Outputs}
	for first := 0; first < len(p.Plan.Results); first += l.stages.blocks {
		n := min(l.stages.blocks, len(p.Plan.Results)-first)
		err := l.stages.with(ctx, j.class, func(stage *device.Buffer) error {
			copied, err := l.arena.read(stage, j.base+p.Plan.Slots+first, n, ready)
			if err != nil {
				return err
			}
			if early && !stage.Worker().Dry() {
				outputs.reserve()
			}
			if err := copied.Wait(ctx); err != nil {
				return err
			}
			if words := device.View[uint64](stage.Bytes()); words != nil {
				outputs.write(words[:n*scheme.BlockWords])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Clip(outputs.row), nil
}

// alone reports whether the engine has no other job, and none is known to come.
func (j *job) alone() bool {
	return j.lane.engine.jobs.Load() == 1 && (j.batch == nil || j.batch.single.Load())
}
