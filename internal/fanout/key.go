package fanout

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
)

// maxKeyFillers bounds the pinned buffers of an upload, since each takes
// milliseconds to allocate.
const maxKeyFillers = 8

// upload sets r.Key, even if it then fails. Expanding a piece takes far longer
// than copying it, so several goroutines each fill a buffer of their own.
func (r *Replica) upload(ctx context.Context, w *device.Worker, key *scheme.Key) error {
	pieces := r.Layout.KeyPieces()
	offsets := make([]int, len(pieces)+1)
	for i, n := range pieces {
		offsets[i+1] = offsets[i] + n
	}
	q, err := w.KeyQueue()
	if err != nil {
		return err
	}
	defer q.Release()
	if r.Key, err = w.Alloc(device.OnDevice, offsets[len(pieces)]); err != nil {
		return fmt.Errorf("the server key: %w", err)
	}

	var stages []*device.Buffer
	for range min(runtime.GOMAXPROCS(0), maxKeyFillers, len(pieces)) {
		stage, err := w.Alloc(device.Pinned, slices.Max(pieces))
		if errors.Is(err, device.ErrOutOfMemory) && len(stages) > 0 {
			break
		}
		if err != nil {
			return fmt.Errorf("the server key: %w", err)
		}
		defer device.Release(&stage)
		stages = append(stages, stage)
	}
	if w.Dry() {
		return nil
	}

	var next atomic.Int64
	fillers, ctx := errgroup.WithContext(ctx)
	for _, stage := range stages {
		fillers.Go(func() error {
			for i := int(next.Add(1)) - 1; i < len(pieces); i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := r.Layout.FillKey(stage.Bytes()[:pieces[i]], key, i); err != nil {
					return err
				}
				if err := q.Copy(r.Key.Span(offsets[i], pieces[i]), stage.Span(0, pieces[i])); err != nil {
					return err
				}
				if err := stage.Idle(ctx); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return fillers.Wait()
}
