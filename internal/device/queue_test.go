package device_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/radixlut/radixlut/internal/device"
)

func TestStreamPool(t *testing.T) {
	r := newRig(t)
	require.Zero(t, r.backend.Counts().Streams)
	keys, err := r.w.KeyQueue()
	require.NoError(t, err)
	var queues []*device.Queue
	for i := range 21 {
		queues = append(queues, r.queue())
		require.NotSame(t, keys, queues[i])
		require.Same(t, queues[i%7], queues[i])
	}
	queues[4].Release()
	require.Same(t, queues[4], r.queue(), "it has the fewest holders")
	require.Equal(t, 8, r.backend.Counts().Streams)

	r = newRig(t, device.MaxStreams(1))
	keys, err = r.w.KeyQueue()
	require.NoError(t, err)
	require.Same(t, keys, r.queue())
}

func TestBadSpansNeverReachTheBackend(t *testing.T) {
	r := newRig(t)
	q, good, pinned := r.queue(), r.alloc(device.OnDevice, 64), r.alloc(device.Pinned, 64*kib)
	freed := r.alloc(device.OnDevice, 64)
	require.NoError(t, freed.Free())
	foreign, err := (*device.Worker)(r.Open()).Alloc(device.OnDevice, 64)
	require.NoError(t, err)
	defer device.Release(&foreign)

	for _, test := range []struct {
		want string
		span device.Span
	}{
		{"no buffer", device.Span{Len: 8}},
		{"no buffer", (*device.Buffer)(nil).Span(0, 8)},
		{"foreign", foreign.Span(0, 8)},
		{"freed", freed.Span(0, 8)},
		{"out of range", good.Span(60, 8)},
		{"out of range", good.Span(-8, 8)},
		{"out of range", good.Span(8, -8)},
		{"overlap", good.Span(4, 8)},
		{"bytes into", good.Span(16, 9)},
	} {
		require.ErrorContains(t, q.Copy(good.Span(0, 8), test.span), test.want)
		require.ErrorContains(t, q.Copy(test.span, good.Span(0, 8)), test.want)
	}
	require.ErrorContains(t, q.Combine(device.Combine{Count: 1, Dst: good.All()}), "short of")
	require.ErrorContains(t, q.Combine(device.Combine{Count: 1, Dst: pinned.All()}), "foreign")
	counts := r.backend.Counts()
	require.Zero(t, counts.Copies+counts.Combines)
}

func TestThousandWaitersShareOneThread(t *testing.T) {
	r := newRig(t)
	q, b := r.queue(), r.alloc(device.OnDevice, 64)
	r.Pause()
	var waiters errgroup.Group
	var started sync.WaitGroup
	started.Add(1000)
	for range 1000 {
		waiters.Go(func() error {
			err := q.Copy(b.Span(0, 8), b.Span(8, 8))
			fence := q.Mark()
			if started.Done(); err != nil {
				return err
			}
			return fence.Wait(t.Context())
		})
	}
	started.Wait()
	r.Resume()
	require.NoError(t, waiters.Wait())
	counts := r.backend.Counts()
	require.Equal(t, 1, counts.MostSyncing)
	require.Equal(t, counts.Records, counts.Syncs, "nothing polls")
}

func TestCancelLeavesBuffersToTheirWork(t *testing.T) {
	r := newRig(t, device.MaxUnused(0))
	q := r.queue()
	in, on, out := r.alloc(device.Pinned, 5), r.alloc(device.OnDevice, 5), r.alloc(device.Pinned, 5)
	copy(in.Bytes(), "radix")
	r.Pause()
	require.NoError(t, q.Copy(on.All(), in.All()))
	require.NoError(t, q.Copy(out.All(), on.All()))
	fence := q.Mark()

	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	require.ErrorIs(t, fence.Wait(ctx), context.Canceled)
	require.NoError(t, in.Free())
	require.NoError(t, on.Free())
	require.Zero(t, r.backend.Counts().Frees)

	r.Resume()
	<-fence.Done()
	require.NoError(t, fence.Err())
	require.Equal(t, "radix", string(out.Bytes()))
	require.NoError(t, r.d.Trim())
	require.Equal(t, 2, r.backend.Counts().Frees)
}

func TestLossReachesEveryWaiter(t *testing.T) {
	r := newRig(t)
	q, b := r.queue(), r.alloc(device.OnDevice, 64)
	downstream, err := (*device.Worker)(r.Open()).Queue()
	require.NoError(t, err)
	r.Pause()
	var fences []*device.Fence
	for range 10 {
		r.stir(q, b)
		require.NoError(t, downstream.Wait(q.Mark()))
		fences = append(fences, q.Mark(), downstream.Mark())
	}
	r.backend.Lose()
	for _, f := range fences {
		require.ErrorIs(t, f.Wait(t.Context()), device.ErrLost)
	}
	require.ErrorIs(t, q.Copy(b.Span(0, 8), b.Span(8, 8)), device.ErrLost)
	_, err = r.w.Alloc(device.OnDevice, 64)
	require.ErrorIs(t, err, device.ErrLost)
}
