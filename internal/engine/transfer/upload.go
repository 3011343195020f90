package transfer

import (
	"context"
	"runtime"
	"slices"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/scheme/team"
)

// Records are the contents of an upload: Count records of Size bytes each. A record
// is no larger than a block.
type Records struct {
	Size, Count int

	// Fill writes the records from number first on to dst, which has room for a
	// whole number of them. A dry run never calls it.
	Fill func(dst []byte, first int) error

	// Cores, if over 1, is how many goroutines may call Fill at once, and then Fill
	// must not fail. Otherwise the uploading goroutine asks for the records in order.
	Cores int
}

// A BlockList is a list of blocks, such as a [scheme.Blocks].
type BlockList interface {
	Len() int
	CopyTo(dst []uint64, first int) int
}

// Blocks returns the blocks of the lists, end to end, as records that the given
// number of cores may fill.
func Blocks[L BlockList](lists []L, cores int) Records {
	starts := make([]int, len(lists)+1) // the number of each list's first block
	for i, list := range lists {
		starts[i+1] = starts[i] + list.Len()
	}
	fill := func(dst []byte, first int) error {
		next, _ := slices.BinarySearch(starts, first+1)
		for i, words := next-1, device.View[uint64](dst); len(words) > 0; i++ {
			n := lists[i].CopyTo(words, max(first-starts[i], 0))
			words = words[n*scheme.BlockWords:]
		}
		return nil
	}
	return Records{Size: scheme.BlockBytes, Count: starts[len(lists)], Fill: fill, Cores: cores}
}

// Upload fills staging buffers with the records, and has send queue the copy of
// each. It returns the fence of the last copy, and waits only for staging buffers.
func (s *Staging) Upload(ctx context.Context, mode Mode, r Records, send CopyFunc) (*device.Fence, error) {
	if mode != Alone {
		r.Cores = 1
	}
	var done *device.Fence
	for first, most := 0, s.bytes/r.Size; first < r.Count; first += most {
		buffer, err := s.take(ctx, mode)
		if err != nil {
			return nil, err
		}
		n := min(most, r.Count-first) * r.Size
		if bytes := buffer.Bytes(); bytes != nil {
			err = r.fill(bytes[:n], first)
		}
		if err == nil {
			done, err = send(buffer.Span(0, n), first*r.Size)
		}
		s.put(buffer, mode)
		if err != nil {
			return nil, err
		}
	}
	return done, nil
}

// fill calls r.Fill on up to r.Cores cores.
func (r Records) fill(dst []byte, first int) error {
	if min(r.Cores, len(dst)/shareBytes) < 2 {
		return r.Fill(dst, first)
	}
	spread(r.Cores, len(dst)/r.Size, r.Size, func(from, to int) {
		_ = r.Fill(dst[from*r.Size:to*r.Size], first+from) // cannot fail
	})
	return nil
}

// shareBytes is the least that a core copies at a time. Waking a core takes about as
// long as copying that much.
const shareBytes = 64 << 10

// spread calls do for count records of the given size, which are at least two shares, on up to
// so many cores. The calling goroutine starts at once, and does the work of any core that is
// slow to wake.
//
// The first record is done alone, while the others wake. It may compute something that all
// need, such as a salt, and a core that slept on that would be slow to wake again.
func spread(cores, count, size int, do func(from, to int)) {
	shares := count * size / shareBytes
	crew := team.New(shares, 2)
	work := func() {
		m := crew.Join()
		m.Share(1, do)
		m.Share(count-1, func(from, to int) { do(1+from, 1+to) })
	}
	for range min(cores, shares, runtime.GOMAXPROCS(0)) - 1 {
		go work()
	}
	work()
}
