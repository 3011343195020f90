package cpu

import (
	"sync/atomic"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
)

// Each kernel reads its launch at once, and returns the work to queue.

// maxBatch lookups share one pass over the key. Their accumulators take 128 KiB,
// which leaves a core's second-level cache to the key.
const maxBatch = 4

// scratchBytes is what one lookup needs: a block, and later an accumulator.
var scratchBytes = max(scheme.BlockBytes, device.SizeOf[scheme.Accumulator]())

type block = [scheme.BlockWords]uint64

func combine(l *device.Combine) func() {
	dst, src := view[block](l.Dst), view[block](l.Src)
	sums, terms, slots := view[device.Sum](l.Sums)[:l.Count], view[device.Term](l.Terms), view[uint32](l.Slots)
	return func() {
		const grain = 16 // a block alone is not worth a goroutine
		scheme.Parallel(ceilDiv(len(sums), grain), func(part int) {
			for i := part * grain; i < min((part+1)*grain, len(sums)); i++ {
				form(dst[slots[i]][:], src, sums[i], terms)
			}
		})
	}
}

func form(dst []uint64, src []block, sum device.Sum, terms []device.Term) {
	clear(dst)
	dst[scheme.N] = sum.Constant
	for i := range sum.Count {
		t := terms[sum.First+i]
		scheme.MulAdd(dst, src[t.Slot][:], int64(t.Coeff))
	}
}

func keyswitch(l *device.Keyswitch) func() {
	layout := l.Layout.(layout)
	key, _ := layout.split(l.Key)
	dst, src, scratch := view[uint32](l.Dst), view[block](l.Src), view[byte](l.Scratch)
	sums, terms := view[device.Sum](l.Sums)[:l.Count], view[device.Term](l.Terms)
	return func() {
		layout.batches(len(sums), scratch, func(first, n int, scratch []byte) {
			blocks := device.View[uint64](scratch)[:n*scheme.BlockWords]
			for i, sum := range sums[first:][:n] {
				form(blocks[i*scheme.BlockWords:][:scheme.BlockWords], src, sum, terms)
			}
			scheme.Keyswitch(layout.set, dst[first*scheme.SmallWords(layout.set):], blocks, key)
		})
	}
}

func bootstrap(l *device.Bootstrap) func() {
	layout := l.Layout.(layout)
	_, key := layout.split(l.Key)
	dst, src, scratch := view[block](l.Dst), view[uint32](l.Src), view[byte](l.Scratch)
	rotations, outputs := view[device.Rotation](l.Rotations)[:l.Count], view[device.Output](l.Outputs)
	tables := view[scheme.Table](l.Tables)
	width, body := scheme.SmallWords(layout.set), layout.set.Values().LWEDimension
	return func() {
		layout.batches(len(rotations), scratch, func(first, n int, scratch []byte) {
			accs, small := device.View[scheme.Accumulator](scratch)[:n], src[first*width:][:n*width]
			for i, r := range rotations[first:][:n] {
				accs[i].Start(&tables[r.Table], small[i*width+body])
			}
			scheme.Rotate(accs, small, key)
			for i, r := range rotations[first:][:n] {
				for _, out := range outputs[r.First:][:r.Count] {
					accs[i].Extract(dst[out.Slot][:], int(out.Box), out.Offset)
				}
			}
		})
	}
}

// batches deals count lookups out to the cores, each with its own part of
// scratch. Batches are nearly equal, and as many for each core.
func (l layout) batches(count int, scratch []byte, do func(first, n int, scratch []byte)) {
	cores := min(count, l.cores)
	batches := cores * ceilDiv(count, cores*maxBatch)
	size, longer := count/batches, count%batches
	room := ceilDiv(count, batches) * scratchBytes
	var next atomic.Int64
	scheme.Parallel(cores, func(core int) {
		for i := int(next.Add(1)) - 1; i < batches; i = int(next.Add(1)) - 1 {
			first := i*size + min(i, longer)
			do(first, (i+1)*size+min(i+1, longer)-first, scratch[core*room:][:room])
		}
	})
}
