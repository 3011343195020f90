package cuda

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/wave"
	"github.com/radixlut/radixlut/params"
)

// timeCall times what call queues, and the wait for it.
func timeCall(b *testing.B, r *rig, call func()) {
	call()
	r.sync()
	for b.Loop() {
		call()
		r.sync()
	}
}

// prepareRandom gives each lookup a mask of its own. Equal or empty masks would
// spare the rotation bank conflicts and power that real ones cost.
func prepareRandom(r *rig, count int) (device.Keyswitch, device.Bootstrap) {
	w, blocks := randomWave(rand.New(rand.NewPCG(1, 2)), count)
	inputs := len(blocks) / scheme.BlockWords
	w.Terms = make([]wave.Term, count)
	for i := range count {
		w.Sums[i].First, w.Sums[i].Count = uint32(i), 1
		w.Terms[i] = wave.Term{Slot: uint32(i % inputs), Coeff: 1, Turn: uint32(i / inputs % scheme.N)}
	}
	return r.prepare(w, r.alloc(device.OnDevice, len(w.Outputs)*device.OutputBytes(r.layouts[1])), upload(r, blocks))
}

// BenchmarkGPUKernels times the keyswitch and the rotation apart, a launch and a wait each.
func BenchmarkGPUKernels(b *testing.B) {
	for _, c := range []struct {
		pipeline
		portable bool
		counts   []int
	}{
		{pipeline{params.Default, scheme.Keyswitch, scheme.Bootstrap}, false, []int{1, 32, 48, 64, 80, 96, 128, 1056, 4096}},
		{pipeline{params.Default, scheme.Keyswitch, scheme.Bootstrap}, true, []int{1, 32, 128, 1056, 4096}},
		{pipeline{params.Classic, scheme.Keyswitch, scheme.Bootstrap}, false, []int{1, 132, 264}},
		{pipeline{params.Default, scheme.Keyswitch, scheme.Squashing}, false, []int{1, 16, 88}},
		{pipeline{params.Classic, scheme.Keyswitch, scheme.Squashing}, false, []int{1, 16, 88, 132}},
	} {
		backend := kernelBackend(b, c.portable)
		b.Run(fmt.Sprintf("%v/%v/%v", c.set, c.rotator, backend.program), func(b *testing.B) {
			r := testRig(b, backend, randomKeys(c.set, c.switcher, c.rotator))
			for _, count := range c.counts {
				keyswitch, rotation := prepareRandom(r, count)
				b.Run(fmt.Sprint("keyswitch/", count), func(b *testing.B) {
					timeCall(b, r, func() { r.do(func() error { return r.queue.Keyswitch(keyswitch) }) })
				})
				b.Run(fmt.Sprint("rotation/", count), func(b *testing.B) {
					timeCall(b, r, func() { r.do(func() error { return r.queue.Bootstrap(rotation) }) })
				})
			}
		})
	}
}

// BenchmarkGPUWaveSizes times whole waves on both sides of each change of schedule.
func BenchmarkGPUWaveSizes(b *testing.B) {
	r := testRig(b, kernelBackend(b, false), mainKeys(params.Default))
	for _, count := range append(boundaries(r.layouts[1].(*layout)), 3168, 3169, 4096) {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			defer r.release(len(r.held))
			keyswitch, rotation := prepareRandom(r, count)
			timeCall(b, r, func() { r.launch(keyswitch, rotation) })
		})
	}
}

// BenchmarkGPULink gives the rate of the link that blocks cross between devices.
func BenchmarkGPULink(b *testing.B) {
	const bytes = 1024 * scheme.BlockBytes
	r := testRig(b, kernelBackend(b, false), mainKeys(params.InsecureTest))
	card, host := r.alloc(device.OnDevice, bytes), r.alloc(device.Pinned, bytes)
	for name, ends := range map[string][2]device.Span{"up": {card, host}, "down": {host, card}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(bytes)
			timeCall(b, r, func() { r.do(func() error { return r.queue.Copy(ends[0], ends[1]) }) })
		})
	}
}
