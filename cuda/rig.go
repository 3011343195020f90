package cuda

import (
	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
)

// A rig runs waves on a bare backend, one call at a time, with no pool between
// it and the kernels. It serves the self-test, which comes before a worker
// exists. After an error its methods do nothing, and close reports the error.
type rig struct {
	backend device.Backend
	layout  device.Layout
	stream  device.Stream
	event   device.Event
	key     device.Span
	held    []device.Memory
	err     error
}

func newRig(b device.Backend, key *scheme.ServerKey) *rig {
	r := &rig{backend: b}
	r.do(func() (err error) { r.layout, err = b.Layout(key.Owner().Params); return err })
	r.do(func() (err error) { r.stream, err = b.NewStream(); return err })
	r.do(func() (err error) { r.event, err = b.NewEvent(); return err })
	if r.err != nil {
		return r
	}
	offsets := []int{0}
	for i, size := range r.layout.KeyPieces() {
		offsets = append(offsets, offsets[i]+size)
	}
	r.key = r.fill(offsets[len(offsets)-1], func(dst []byte) {
		scheme.Parallel(len(offsets)-1, func(i int) { r.layout.FillKey(dst[offsets[i]:offsets[i+1]], key, i) })
	})
	return r
}

func (r *rig) do(step func() error) {
	if r.err == nil {
		r.err = step()
	}
}

func (r *rig) alloc(space device.Space, bytes int) (s device.Span) {
	r.do(func() error {
		m, err := r.backend.Alloc(space, max(bytes, 1))
		if err == nil {
			s, r.held = device.Span{Memory: m, Len: bytes}, append(r.held, m)
		}
		return err
	})
	return s
}

// fill returns device memory with what write puts in its argument.
func (r *rig) fill(bytes int, write func([]byte)) device.Span {
	dst := r.alloc(device.OnDevice, bytes)
	defer r.release(len(r.held))
	src := r.alloc(device.Pinned, bytes)
	r.do(func() error {
		write(src.Memory.Bytes()[:bytes])
		return r.stream.Copy(dst, src)
	})
	return dst
}

func upload[T any](r *rig, records []T) device.Span {
	src := bytesOf(records...)
	return r.fill(len(src), func(dst []byte) { copy(dst, src) })
}

func download[T any](r *rig, src device.Span) []T {
	records := make([]T, src.Len/device.SizeOf[T]())
	defer r.release(len(r.held))
	staged := r.alloc(device.Pinned, src.Len)
	r.do(func() error { return r.stream.Copy(staged, src) })
	r.sync()
	if r.err == nil {
		copy(bytesOf(records...), staged.Memory.Bytes())
	}
	return records
}

// prepare uploads a wave, and returns its two launches.
func (r *rig) prepare(w *device.Wave, dst, src device.Span) (*device.Keyswitch, *device.Bootstrap) {
	if r.err != nil {
		return new(device.Keyswitch), new(device.Bootstrap)
	}
	count := len(w.Sums)
	small := r.alloc(device.OnDevice, count*scheme.SmallWords(r.layout.Params())*4)
	scratch := r.alloc(device.OnDevice, r.layout.Scratch(count))
	k := &device.Keyswitch{
		Count: count, Layout: r.layout, Key: r.key, Dst: small, Src: src, Scratch: scratch,
		Sums: upload(r, w.Sums), Terms: upload(r, w.Terms),
	}
	return k, &device.Bootstrap{
		Count: count, Layout: r.layout, Key: r.key, Dst: dst, Src: small, Scratch: scratch,
		Rotations: upload(r, w.Rotations), Outputs: upload(r, w.Outputs), Tables: upload(r, w.Tables),
	}
}

func (r *rig) launch(k *device.Keyswitch, b *device.Bootstrap) {
	r.do(func() error { return r.stream.Keyswitch(k) })
	r.do(func() error { return r.stream.Bootstrap(b) })
}

// run returns the keyswitched inputs and the outputs of a wave, whose outputs
// take the slots from 0 on.
func (r *rig) run(w *device.Wave, blocks []uint64) (small []uint32, out []uint64) {
	defer r.release(len(r.held))
	k, b := r.prepare(w, r.alloc(device.OnDevice, len(w.Outputs)*scheme.BlockBytes), upload(r, blocks))
	r.launch(k, b)
	return download[uint32](r, k.Dst), download[uint64](r, b.Dst)
}

// sync waits for queued work, after an error too.
func (r *rig) sync() {
	if r.event != nil {
		r.keep(r.stream.Record(r.event))
		r.keep(r.event.Sync())
	}
}

func (r *rig) keep(err error) { r.do(func() error { return err }) }

// release frees all but the first n allocations.
func (r *rig) release(n int) {
	r.sync()
	for _, m := range r.held[n:] {
		r.keep(m.Free())
	}
	r.held = r.held[:n]
}

func (r *rig) close() error {
	r.release(0)
	if r.event != nil {
		r.keep(r.event.Close())
	}
	if r.stream != nil {
		r.keep(r.stream.Close())
	}
	return r.err
}
