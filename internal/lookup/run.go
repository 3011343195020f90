package lookup

import (
	"context"
	"errors"
	"fmt"
	"runtime/trace"
	"slices"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/fanout"
	"github.com/radixlut/radixlut/internal/scheme"
)

// Load makes w the wave that [Object.Run] runs, with one copy to each device that
// has a part in it. Runs already queued keep their wave, and the caller keeps w.
// Load waits only if Depth waves are in flight.
func (o *Object) Load(ctx context.Context, w *device.Wave) error {
	o.loaded = false
	shape := ShapeOf(w)
	if err := o.check(w, shape); err != nil {
		return err
	}
	o.divide(w, shape)
	pinned, err := o.nextImage(ctx)
	if err != nil {
		return err
	}
	if bytes := pinned.Bytes(); bytes != nil {
		o.plan.image.write(bytes, w, &o.plan)
	}
	for i := range o.members {
		if slices.ContainsFunc(o.plan.parts, func(p part) bool { return p.member == i }) {
			if err := o.send(i, pinned, &o.plan.image); err != nil {
				return err
			}
		}
	}
	o.loaded = true
	return nil
}

func (o *Object) nextImage(ctx context.Context) (*device.Buffer, error) {
	if err := o.group.Err(); err != nil {
		return nil, err
	}
	pinned := o.images[o.turn]
	if err := pinned.Idle(ctx); err != nil {
		return nil, err
	}
	o.turn = (o.turn + 1) % len(o.images)
	return pinned, nil
}

func (o *Object) send(member int, pinned *device.Buffer, im *image) error {
	n := im.size(member)
	return o.exchange.Queue(member).Copy(o.members[member].index.Span(0, n), pinned.Span(0, n))
}

// InPlace reports whether the loaded wave can run with one buffer as both source
// and destination. It always can if the shape says so.
func (o *Object) InPlace() bool { return o.plan.pieces <= 1 || !o.plan.entangled }

// Run queues the loaded wave, which reads the blocks of src and writes those of
// dst, and returns the fence that follows it. It neither waits nor allocates
// memory on a device. ctx serves only the execution trace.
//
// A fence that comes with an error follows what was queued, which may have
// written any of the outputs.
func (o *Object) Run(ctx context.Context, dst, src *device.Buffer) (*device.Fence, error) {
	switch err := o.reaches(dst, src, o.plan.writes, o.plan.reads); {
	case err != nil:
		return nil, err
	case !o.loaded:
		return nil, errors.New("no wave is loaded")
	case dst == src && !o.InPlace():
		return nil, errors.New("the wave overwrites its inputs, and the object was not made for that")
	}
	var err error
	for parts := o.plan.parts; len(parts) > 0 && err == nil; {
		n := 1 + slices.IndexFunc(parts, func(p part) bool { return p.member == 0 })
		err = o.runPiece(ctx, dst, src, parts[:n])
		parts = parts[n:]
	}
	return o.Queue().Mark(), err
}

// reaches checks that dst and src are usable, and have the given numbers of blocks.
func (o *Object) reaches(dst, src *device.Buffer, writes, reads int64) error {
	if err := o.group.Err(); err != nil {
		return err
	}
	for _, b := range [...]struct {
		name   string
		buffer *device.Buffer
		need   int64
	}{{"destination", dst, writes}, {"source", src, reads}} {
		if b.buffer == nil || b.buffer.Worker() != o.group.First() {
			return fmt.Errorf("the %s is not a buffer on the first device of the group", b.name)
		}
		if have := b.buffer.Len() / scheme.BlockBytes; b.need > int64(have) {
			return fmt.Errorf("block %d is out of range in a %s of %d", b.need-1, b.name, have)
		}
	}
	return nil
}

func (o *Object) runPiece(ctx context.Context, dst, src *device.Buffer, parts []part) error {
	workers := parts[:len(parts)-1]
	shares, err := o.pack(ctx, dst, src, workers)
	if err != nil {
		return err
	}
	err = o.exchange.Run(ctx, shares, func(member int) error {
		p := parts[slices.IndexFunc(parts, func(p part) bool { return p.member == member })]
		im, index := &o.plan.image, o.members[member].index
		if member == 0 {
			return o.compute(ctx, p, dst, src, im.sums.from(index, p.first), im.terms.from(index, 0))
		}
		local := o.exchange.Local(member)
		return o.compute(ctx, p, local, local, im.unitSums.from(index, 0), im.unitTerms.from(index, 0))
	})
	if err != nil {
		return err
	}
	return o.unpack(ctx, dst, workers)
}

// pack forms the sums of each worker side by side, unless they lie so in src.
func (o *Object) pack(ctx context.Context, dst, src *device.Buffer, workers []part) ([]fanout.Share, error) {
	im, index := &o.plan.image, o.members[0].index
	shares := make([]fanout.Share, len(workers))
	for i, p := range workers {
		stage := o.exchange.Stage(p.member)
		shares[i] = fanout.Share{Member: p.member, In: fanout.Slots(stage, 0, p.count), Out: fanout.Slots(stage, 0, p.outputs)}
		if p.target >= 0 {
			shares[i].Out = fanout.Slots(dst, p.target, p.outputs)
		}
		if p.source >= 0 {
			shares[i].In = fanout.Slots(src, p.source, p.count)
			continue
		}
		region := trace.StartRegion(ctx, "scatter")
		err := o.Queue().Combine(device.Combine{
			Count: p.count, Dst: shares[i].In, Src: src.All(),
			Sums: im.sums.from(index, p.first), Terms: im.terms.from(index, 0), Slots: im.unitSlots.from(index, 0),
		})
		if region.End(); err != nil {
			return nil, err
		}
	}
	return shares, nil
}

// unpack moves the results that came back side by side to their slots.
func (o *Object) unpack(ctx context.Context, dst *device.Buffer, workers []part) error {
	im, index := &o.plan.image, o.members[0].index
	for _, p := range workers {
		if p.target >= 0 {
			continue
		}
		region := trace.StartRegion(ctx, "gather")
		err := o.Queue().Combine(device.Combine{
			Count: p.outputs, Dst: dst.All(), Src: o.exchange.Stage(p.member).All(),
			Sums: im.unitSums.from(index, 0), Terms: im.unitTerms.from(index, 0), Slots: im.slots.from(index, p.firstOutput),
		})
		if region.End(); err != nil {
			return err
		}
	}
	return nil
}

func (o *Object) compute(ctx context.Context, p part, dst, src *device.Buffer, sums, terms device.Span) error {
	im, m, q, replica := &o.plan.image, o.members[p.member], o.exchange.Queue(p.member), o.group.Members()[p.member]
	if p.count == 0 {
		return nil
	}
	region := trace.StartRegion(ctx, "keyswitch")
	err := q.Keyswitch(device.Keyswitch{
		Count: p.count, Layout: replica.Keyswitch.Layout, Key: replica.Keyswitch.Key.All(), Scratch: m.scratch.All(),
		Dst: m.small.All(), Src: src.All(), Sums: sums, Terms: terms,
	})
	if region.End(); err != nil {
		return err
	}
	defer trace.StartRegion(ctx, "bootstrap").End()
	return q.Bootstrap(device.Bootstrap{
		Count: p.count, Layout: replica.Bootstrap.Layout, Key: replica.Bootstrap.Key.All(), Scratch: m.scratch.All(),
		Dst: dst.All(), Src: m.small.All(),
		Rotations: im.rotations.from(m.index, p.first), Outputs: im.outputs.from(m.index, 0), Tables: im.tables.from(m.index, 0),
	})
}

// Combine queues plain linear combinations on the first device: block slots[i]
// of dst becomes sum i over src. If dst is src, no block may be both read and
// written. It counts as a wave of the object's shape, with one output a sum, and
// unloads the last one. The results are as for [Object.Run].
func (o *Object) Combine(ctx context.Context, dst, src *device.Buffer, sums []device.Sum, terms []device.Term, slots []uint32) (*device.Fence, error) {
	o.loaded = false
	shape := Shape{Lookups: len(sums), Terms: len(terms), Outputs: len(sums)}
	if err := o.checkCombine(dst, src, shape, sums, terms, slots); err != nil {
		return nil, err
	}
	pinned, err := o.nextImage(ctx)
	if err != nil {
		return nil, err
	}
	im, index := layOut(shape, 0), o.members[0].index
	if bytes := pinned.Bytes(); bytes != nil {
		copy(im.sums.in(bytes), sums)
		copy(im.terms.in(bytes), terms)
		copy(im.slots.in(bytes), slots)
	}
	if err = o.send(0, pinned, &im); err == nil {
		err = o.Queue().Combine(device.Combine{
			Count: len(sums), Dst: dst.All(), Src: src.All(),
			Sums: im.sums.from(index, 0), Terms: im.terms.from(index, 0), Slots: im.slots.from(index, 0),
		})
	}
	return o.Queue().Mark(), err
}

func (o *Object) checkCombine(dst, src *device.Buffer, shape Shape, sums []device.Sum, terms []device.Term, slots []uint32) error {
	if len(slots) != len(sums) {
		return fmt.Errorf("there are %d sums and %d slots", len(sums), len(slots))
	}
	if err := o.takes(shape); err != nil {
		return err
	}
	reads, err := checkSums(sums, terms)
	if err != nil {
		return err
	}
	var writes int64
	clear(o.writers)
	for i, slot := range slots {
		if err := o.claim(slot, i); err != nil {
			return err
		}
		writes = max(writes, int64(slot)+1)
	}
	for i := 0; i < len(sums) && dst == src; i++ {
		for _, t := range terms[sums[i].First:][:sums[i].Count] {
			if j, written := o.writers[t.Slot]; written {
				return fmt.Errorf("sum %d reads block %d, which sum %d writes", i, t.Slot, j)
			}
		}
	}
	return o.reaches(dst, src, writes, reads)
}
