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
		scheme.MulAdd(dst, src[t.Slot][:], int64(t.Coeff), int(t.Turn))
	}
}

func keyswitch(l *device.Keyswitch) func() {
	layout := l.Layout.(layout)
	key := device.View[uint32](layout.key(l.Key))
	dst, src, scratch := view[uint32](l.Dst), view[block](l.Src), view[byte](l.Scratch)
	sums, terms := view[device.Sum](l.Sums)[:l.Count], view[device.Term](l.Terms)
	return func() {
		layout.batches(len(sums), scratch, func(first, n int, scratch []byte) {
			blocks := device.View[uint64](scratch)[:n*scheme.BlockWords]
			for i, sum := range sums[first:][:n] {
				form(blocks[i*scheme.BlockWords:][:scheme.BlockWords], src, sum, terms)
			}
			scheme.SwitchKeys(layout.shape, dst[first*layout.shape.SmallWords:], blocks, key)
		})
	}
}

func bootstrap(l *device.Bootstrap) func() {
	switch s := l.Layout.Shape(); {
	case s.Limbs == 2:
		return rotate[scheme.Squash](l)
	case s.GroupBits == 1:
		return rotate[scheme.Classic](l)
	}
	return rotate[scheme.MultiBit](l)
}

func rotate[A any, P interface {
	*A
	scheme.Accumulator
}](l *device.Bootstrap) func() {
	layout := l.Layout.(layout)
	shape, key := layout.shape, device.View[float64](layout.key(l.Key))
	dst, src, scratch := view[uint64](l.Dst), view[uint32](l.Src), view[byte](l.Scratch)
	rotations, outputs := view[device.Rotation](l.Rotations)[:l.Count], view[device.Output](l.Outputs)
	tables := view[scheme.Table](l.Tables)
	stepWords, blockWords := len(key)/shape.Steps(), shape.BlockWords()
	return func() {
		layout.batches(len(rotations), scratch, func(first, n int, scratch []byte) {
			accs, small := device.View[A](scratch)[:n], src[first*shape.SmallWords:]
			for i, r := range rotations[first:][:n] {
				P(&accs[i]).Start(shape, &tables[r.Table], small[i*shape.SmallWords:])
			}
			for step := range shape.Steps() {
				for i := range accs {
					P(&accs[i]).Step(shape, key[step*stepWords:][:stepWords], small[i*shape.SmallWords:], step)
				}
			}
			for i, r := range rotations[first:][:n] {
				for _, out := range outputs[r.First:][:r.Count] {
					P(&accs[i]).Extract(dst[int(out.Slot)*blockWords:][:blockWords], int(out.Box), out.Offset)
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
	room := ceilDiv(count, batches) * l.scratchBytes()
	var next atomic.Int64
	scheme.Parallel(cores, func(core int) {
		for i := int(next.Add(1)) - 1; i < batches; i = int(next.Add(1)) - 1 {
			first := i*size + min(i, longer)
			do(first, (i+1)*size+min(i+1, longer)-first, scratch[core*room:][:room])
		}
	})
}
