package cuda

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/fft"
	"github.com/radixlut/radixlut/internal/scheme"
)

// The structs below mirror the kernels' arguments, field for field. A uint64 is
// a device address.

type sumsArgs struct{ blocks, sums, terms uint64 }

type combineArgs struct {
	src        sumsArgs
	dst, slots uint64
}

type keyswitchArgs struct {
	src                                                       sumsArgs
	key, digits, dst                                          uint64
	count, dimension, columns, baseLog, levels, slabsPerBlock int32
}

type rotateArgs struct {
	top                                                    [16]complex128
	constants, key, small, rotations, outputs, tables, dst uint64
	count, steps, smallWords                               int32
	depth, firstProducer, quadsPerBlock                    int32
	ring, counters                                         uint64
}

const (
	narrowThreads = 352
	wideThreads   = 256
)

// A resolver turns spans into addresses, and keeps the first error.
type resolver struct {
	backend *backend
	err     error
}

// address returns the address of s, which must have atLeast bytes.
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
	return sumsArgs{r.address(blocks, 0), r.address(sums, count*sumBytes), r.address(terms, 0)}
}

const (
	sumBytes      = int(unsafe.Sizeof(device.Sum{}))
	rotationBytes = int(unsafe.Sizeof(device.Rotation{}))
)

var errLayout = errors.New("cuda: the key was laid out for another kind of device")

func (s *stream) Combine(c *device.Combine) error {
	r := resolver{backend: s.backend}
	args := combineArgs{r.sums(c.Src, c.Sums, c.Terms, c.Count), r.address(c.Dst, 0), r.address(c.Slots, 4*c.Count)}
	if r.err != nil || c.Count == 0 {
		return r.err
	}
	return s.launch(s.backend.program.combine, grid{blocks: [3]int{c.Count}, threads: 256}, bytesOf(args))
}

func (s *stream) Keyswitch(k *device.Keyswitch) error {
	l, ok := k.Layout.(*layout)
	if !ok {
		return errLayout
	}
	v, r := l.set.Values(), resolver{backend: s.backend}
	args := keyswitchArgs{
		src:       r.sums(k.Src, k.Sums, k.Terms, k.Count),
		key:       r.address(k.Key, l.keyBytes()) + uint64(constantsBytes),
		digits:    r.address(k.Scratch, l.Scratch(k.Count)),
		dst:       r.address(k.Dst, k.Count*l.columns*4),
		dimension: int32(v.LWEDimension), columns: int32(l.columns),
		baseLog: int32(v.KeyswitchBaseLog), levels: int32(v.KeyswitchLevels),
	}
	if r.err != nil {
		return r.err
	}
	p := s.backend.program
	for left := k.Count; left > 0; {
		count := ceilDiv(left, ceilDiv(left, keyswitchBatch))
		// Small waves are bound by reading the key, so the slabs are shared out
		// until every multiprocessor has its two blocks.
		x, y := ceilDiv(count, 64), ceilDiv(l.columns/stripColumns, 4)
		slabsPerBlock := ceilDiv(l.slabs, max(2*l.multiprocessors/(x*y), 4))
		args.count, args.slabsPerBlock = int32(count), int32(slabsPerBlock)

		if err := s.launch(p.decompose, grid{blocks: [3]int{count, scheme.N / 256}, threads: 256}, bytesOf(args)); err != nil {
			return err
		}
		blocks := [3]int{x, y, ceilDiv(l.slabs, slabsPerBlock)}
		if err := s.launch(p.keyswitch, grid{blocks: blocks, threads: 128}, bytesOf(args)); err != nil {
			return err
		}
		args.src.sums += uint64(count * sumBytes)
		args.dst += uint64(count * l.columns * 4)
		left -= count
	}
	return nil
}

func (s *stream) Bootstrap(b *device.Bootstrap) error {
	l, ok := b.Layout.(*layout)
	if !ok {
		return errLayout
	}
	r := resolver{backend: s.backend}
	key, scratch := r.address(b.Key, l.keyBytes()), r.address(b.Scratch, l.Scratch(b.Count))
	args := rotateArgs{
		constants: key, key: key + uint64(l.bootstrapOffset()),
		small:     r.address(b.Src, b.Count*l.columns*4),
		rotations: r.address(b.Rotations, b.Count*rotationBytes),
		outputs:   r.address(b.Outputs, 0), tables: r.address(b.Tables, 0), dst: r.address(b.Dst, 0),
		steps: int32(l.steps), smallWords: int32(l.columns),
		counters: scratch, ring: scratch + countersBytes,
	}
	if r.err != nil {
		return r.err
	}
	for i := range args.top {
		args.top[i] = fft.Constants().Twiddle[max(2*i, 1)]
	}

	wide := l.wideCount(b.Count)
	if err := s.rotateWide(&args, wide); err != nil {
		return err
	}
	for left := b.Count - wide; left > 0; {
		count := l.nextNarrow(left)
		if err := s.rotateNarrow(&args, count, l.narrowShape(count)); err != nil {
			return err
		}
		left -= count
	}
	return nil
}

func (s *stream) rotateWide(args *rotateArgs, count int) error {
	if count == 0 {
		return nil
	}
	g := grid{blocks: [3]int{ceilDiv(count, tile)}, threads: wideThreads, sharedBytes: wideSharedBytes}
	return s.rotate(s.backend.program.wide, g, args, count)
}

func (s *stream) rotateNarrow(args *rotateArgs, count int, shape narrowShape) error {
	if err := s.zero(args.counters, countersBytes); err != nil {
		return err
	}
	args.depth, args.firstProducer, args.quadsPerBlock = int32(shape.depth), int32(shape.firstProducer), int32(shape.quadsPerBlock)
	p := s.backend.program
	g := grid{blocks: [3]int{shape.blocks}, threads: narrowThreads, sharedBytes: p.narrowBytes, cooperative: true}
	return s.rotate(p.narrow, g, args, count)
}

// rotate launches the next count ciphertexts, and moves args past them.
func (s *stream) rotate(f function, g grid, args *rotateArgs, count int) error {
	args.count = int32(count)
	err := s.launch(f, g, bytesOf(*args))
	args.small += uint64(count) * uint64(args.smallWords) * 4
	args.rotations += uint64(count * rotationBytes)
	return err
}
