package eval

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/radixlut/radixlut/internal/value"
)

// A batch is what the rows of one stream have in common.
type batch struct {
	rows   int         // how many there will be, or 0 if that is not known
	single atomic.Bool // there is known to be only one
}

// A pendingRow is a row that has started, and whose turn has not come.
type pendingRow struct {
	done    chan struct{}
	results []*value.Value
	err     error
}

func (r *pendingRow) finished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Stream yields the results of p for each row, in order, and ends with the first
// error. It reads rows on the caller's goroutine, a bounded number ahead. count
// is their number, or 0 if that is not known.
func (e *Engine) Stream(ctx context.Context, p *Program, rows iter.Seq[[]*value.Value], count int) iter.Seq2[[]*value.Value, error] {
	return func(yield func([]*value.Value, error) bool) {
		if err := e.usable(ctx, p); err != nil {
			yield(nil, err)
			return
		}
		ctx, release := e.bind(ctx)
		defer release() // which cancels the rows that are still pending

		ahead := 0
		for _, l := range e.lanes {
			ahead += 2 * l.window(p)
		}
		var pending []*pendingRow
		delivered := 0
		// deliver yields the rows that are ready, and waits until at most keep remain.
		deliver := func(keep int) bool {
			for len(pending) > 0 && (len(pending) > keep || pending[0].finished()) {
				r := pending[0]
				pending[0], pending = nil, pending[1:]
				if <-r.done; r.err != nil {
					yield(nil, fmt.Errorf("row %d: %w", delivered, r.err))
					return false
				}
				if delivered++; !yield(r.results, nil) {
					return false
				}
			}
			return true
		}

		b := &batch{rows: count}
		b.single.Store(count == 1)
		for row := range rows {
			r, started := e.startRow(ctx, p, row, b)
			if pending = append(pending, r); !started {
				break
			}
			if !deliver(ahead) {
				return
			}
		}
		b.single.Store(delivered+len(pending) == 1)
		deliver(0)
	}
}

// usable returns nil if a stream of p can start.
func (e *Engine) usable(ctx context.Context, p *Program) error {
	if err := e.Err(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.suits(e.Owner())
}

// startRow waits for room, and then runs the row on a goroutine of its own.
func (e *Engine) startRow(ctx context.Context, p *Program, row []*value.Value, b *batch) (r *pendingRow, started bool) {
	r = &pendingRow{done: make(chan struct{})}
	var j *job
	if r.err = p.check(e.Owner(), row); r.err == nil {
		j, r.err = e.start(ctx, p, slices.Clone(row), b) // the source may reuse row
	}
	if r.err != nil {
		close(r.done)
		return r, false
	}
	go func() {
		defer close(r.done)
		r.results, r.err = j.run(ctx)
	}()
	return r, true
}
