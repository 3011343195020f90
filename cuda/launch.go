package cuda

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/scheme/fft"
	"github.com/radixlut/radixlut/internal/wave"
)

// The structs below mirror the kernels' arguments, field for field. A uint64 is
// a device address.

type sumsArgs struct{ blocks, sums, terms uint64 }

type combineArgs struct {
	src        sumsArgs
	dst, slots uint64
}

type keyswitchArgs struct {
	src                                        sumsArgs
	key, digits, dst                           uint64
	count, dimension, columns, baseLog, levels int32
	centred                                    int32
}

type rotateArgs struct {
	top                                                    [16]complex128
	constants, key, small, rotations, outputs, tables, dst uint64
	count, steps, smallWords, baseLog, levels              int32
	legs, depth, firstBuilder, quadsPerBlock               int32
	scratch, counters                                      uint64
	begin, end                                             int32
	_                                                      [2]int32
}

// after returns the arguments for the ciphertexts that follow the first count.
func (a rotateArgs) after(count int) rotateArgs {
	a.small += uint64(count) * uint64(a.smallWords) * 4
	a.rotations += uint64(count * device.SizeOf[wave.Rotation]())
	return a
}

// A resolver turns spans into addresses, and keeps the first error.
type resolver struct {
	backend *backend
	err     error
}

// address returns the address of s, which must be atLeast bytes long.
func (r *resolver) address(s device.Span, atLeast int) uint64 {
	address, err := r.backend.address(s)
	if err == nil && s.Len < atLeast {
		err = fmt.Errorf("%w: a launch needs %d bytes and has %d", errRange, atLeast, s.Len)
	}
	if r.err == nil {
		r.err = err
	}
	return address
}

func (r *resolver) sums(blocks, sums, terms device.Span, count int) sumsArgs {
	return sumsArgs{r.address(blocks, 0), r.address(sums, count*device.SizeOf[wave.Sum]()), r.address(terms, 0)}
}

// topTwiddles returns the twiddles of the first five stages of a transform, which are
// the same for every thread.
var topTwiddles = sync.OnceValue(func() (top [16]complex128) {
	for i := range top {
		top[i] = fft.Constants().Twiddle[max(2*i, 1)]
	}
	return top
})

var errLayout = errors.New("cuda: the key was laid out for another kind of device or launch")

func (s *stream) Combine(c *device.Combine) error {
	r := resolver{backend: s.backend}
	args := combineArgs{r.sums(c.Src, c.Sums, c.Terms, c.Count), r.address(c.Dst, 0), r.address(c.Slots, 4*c.Count)}
	if r.err != nil || c.Count == 0 {
		return r.err
	}
	k := s.backend.program.combine
	return s.launch(k.function, k.grid(c.Count, 1, 1), bytesOf(args))
}

func (s *stream) Keyswitch(k *device.Keyswitch) error {
	l, ok := k.Layout.(*layout)
	if !ok || l.shape.Method() != scheme.BySwitching {
		return errLayout
	}
	columns, r := l.shape.SmallWords, resolver{backend: s.backend}
	args := keyswitchArgs{
		src:       r.sums(k.Src, k.Sums, k.Terms, k.Count),
		key:       r.address(k.Key, l.keyBytes()),
		digits:    r.address(k.Scratch, l.Scratch(k.Count)),
		dst:       r.address(k.Dst, k.Count*columns*4),
		dimension: int32(l.shape.Dimension), columns: int32(columns),
		baseLog: int32(l.shape.Gadget.BaseLog), levels: int32(l.shape.Gadget.Levels),
	}
	if r.err != nil {
		return r.err
	}
	if l.shape.Centred() {
		args.centred = 1
	}
	s.forecast.add(time.Now(), l.Cost(k.Count))
	p := s.backend.program
	slabs, _ := l.shape.Chunks()
	for left := k.Count; left > 0; {
		count := device.CeilDiv(left, device.CeilDiv(left, keyswitchBatch))
		x, y := device.CeilDiv(count, keyswitchTiles*tile), device.CeilDiv(columns/stripColumns, keyswitchStrips)
		legs, _ := l.cut(x*y, slabs, keyswitchLegCost)
		args.count = int32(count)

		if err := s.launch(p.decompose.function, p.decompose.grid(count, scheme.N/p.decompose.threads, 1), bytesOf(args)); err != nil {
			return err
		}
		if err := s.launch(p.keyswitch.function, p.keyswitch.grid(x, y, legs), bytesOf(args)); err != nil {
			return err
		}
		args.src.sums += uint64(count * device.SizeOf[wave.Sum]())
		args.dst += uint64(count * columns * 4)
		left -= count
	}
	return nil
}

func (s *stream) Bootstrap(b *device.Bootstrap) error {
	l, ok := b.Layout.(*layout)
	if !ok || l.shape.Method() == scheme.BySwitching {
		return errLayout
	}
	shape, r := l.shape, resolver{backend: s.backend}
	key := r.address(b.Key, l.keyBytes())
	args := rotateArgs{
		top:       topTwiddles(),
		constants: key, key: key + uint64(l.constantsBytes()),
		small:     r.address(b.Src, b.Count*shape.SmallWords*4),
		rotations: r.address(b.Rotations, b.Count*device.SizeOf[wave.Rotation]()),
		outputs:   r.address(b.Outputs, 0), tables: r.address(b.Tables, 0), dst: r.address(b.Dst, 0),
		steps: int32(shape.Steps()), smallWords: int32(shape.SmallWords),
		baseLog: int32(shape.Gadget.BaseLog), levels: int32(shape.Gadget.Levels),
		scratch: r.address(b.Scratch, l.Scratch(b.Count)),
	}
	if r.err != nil || b.Count == 0 {
		return r.err
	}

	s.forecast.add(time.Now(), l.Cost(b.Count))
	limit, squashSteps := l.launchLimits(b.Count)
	for first := 0; first < b.Count && r.err == nil; first += limit {
		args, count := args.after(first), min(limit, b.Count-first)
		switch shape.Method() {
		case scheme.ByClassic:
			r.err = s.rotate(s.backend.program.classic, count, args, count)
		case scheme.BySquashing:
			r.err = s.squash(l, args, count, squashSteps)
		default:
			r.err = s.rotateMultiBit(l.schedule, args, count)
		}
	}
	return r.err
}

// squash runs a launch for each stride of steps. count is at most l.Width().
func (s *stream) squash(l *layout, args rotateArgs, count, stride int) error {
	k, blocks := s.backend.program.squashMultiBit, l.squashBlocks()
	if count > l.squashBatch() {
		k, blocks = s.backend.program.squashSolo, count
	} else if l.shape.GroupBits == 1 {
		k = s.backend.program.squashClassic
	}
	for args.end < args.steps {
		args.begin, args.end = args.end, min(args.end+int32(stride), args.steps)
		if err := s.rotate(k, blocks, args, count); err != nil {
			return err
		}
	}
	return nil
}

// rotateMultiBit launches the whole rounds, the tiles that are cut into legs, and then
// the ciphertexts that go to the narrow kernel.
func (s *stream) rotateMultiBit(plan schedule, args rotateArgs, count int) error {
	args.counters, args.scratch, args.legs = args.scratch, args.scratch+countersBytes, 1
	p, wide := s.backend.program, plan.wideCount(count, int(args.steps))
	whole, legs, _ := plan.wideShape(wide, int(args.steps))
	if err := s.rotate(p.wide, min(device.CeilDiv(whole, tile), plan.multiprocessors), args, whole); err != nil {
		return err
	}
	cut := args.after(whole)
	cut.legs = int32(legs)
	if err := s.rotate(p.wide, plan.multiprocessors, cut, wide-whole); err != nil {
		return err
	}
	for first := wide; first < count; first += plan.narrowWidth() {
		n := min(count-first, plan.narrowWidth())
		shape := plan.narrowShape(n)
		args.depth, args.firstBuilder, args.quadsPerBlock = int32(shape.depth), int32(shape.firstBuilder), int32(shape.quadsPerBlock)
		k := p.narrow
		if shape.twin {
			k = p.twin
		}
		if err := s.rotate(k, shape.blocks, args.after(first), n); err != nil {
			return err
		}
	}
	return nil
}

// rotate launches a kernel on count ciphertexts, if there are any.
func (s *stream) rotate(k kernel, blocks int, args rotateArgs, count int) error {
	if count == 0 {
		return nil
	}
	g := k.grid(blocks, 1, 1)
	g.cooperative = args.depth > 0 || args.legs > 1 || args.end > 0 // narrow, cut into legs, or squashing
	args.count = int32(count)
	if err := s.launch(k.function, g, bytesOf(args)); err != nil || s.backend.gpu.watchdog == 0 {
		return err
	}
	return s.flush()
}
