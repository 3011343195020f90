package cuda

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/device/cpu"
	"github.com/radixlut/radixlut/internal/device/gputest/gate"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/wave"
	"github.com/radixlut/radixlut/params"
)

func testClient(set params.Set) *scheme.ClientKey {
	return scheme.NewClientKey(set, scheme.Seed{'k'}, true)
}

// realKeys are generated as a rig expands them.
func realKeys(t testing.TB, set params.Set, switcher, rotator scheme.Role) [2]*scheme.Key {
	return keysOf(t, testClient(set), switcher, rotator)
}

// A keySource is a client key or a server key.
type keySource interface {
	Key(scheme.Role) (*scheme.Key, error)
}

func keysOf(t testing.TB, source keySource, switcher, rotator scheme.Role) (keys [2]*scheme.Key) {
	for i, role := range []scheme.Role{switcher, rotator} {
		var err error
		keys[i], err = source.Key(role)
		require.NoError(t, err)
	}
	return keys
}

func mainKeys(set params.Set) [2]*scheme.Key {
	return randomKeys(set, scheme.Keyswitch, scheme.Bootstrap)
}

func kernelBackend(t testing.TB, portable bool) *backend {
	b, err := openBackend(0, portable)
	gate.Check(t, err, ErrNoDevice)
	return b
}

// A borrowed backend outlives the rig that runs on it.
type borrowed struct{ device.Backend }

func (borrowed) Close() error { return nil }

func testRig(t testing.TB, b device.Backend, key [2]*scheme.Key) *rig {
	r := newRig(borrowed{b}, key)
	t.Cleanup(func() { assert.NoError(t, r.close()) })
	require.NoError(t, r.err)
	return r
}

func onBothPaths(t *testing.T, test func(t *testing.T, b *backend)) {
	for _, portable := range []bool{false, true} {
		b := kernelBackend(t, portable)
		t.Run(b.program.String(), func(t *testing.T) { test(t, b) })
	}
}

// A reference is a wave and what the CPU makes of it. Wider waves repeat its
// lookups, whose number is prime, so each meets every place in a tile.
type reference struct {
	wave   *wave.Wave
	blocks []uint64
	small  []uint32
	out    []uint64
}

func newReference(t *testing.T, key [2]*scheme.Key, count int) *reference {
	ref := new(reference)
	ref.wave, ref.blocks = randomWave(rand.New(rand.NewPCG(3, 4)), count)
	for i := range ref.wave.Terms {
		ref.wave.Terms[i].Turn = uint32(i % 2 * i * 97 % scheme.N)
	}
	if key[1] != nil && key[1].Shape.BlockWords() == scheme.BlockWords {
		addWeights(rand.New(rand.NewPCG(5, 6)), ref.wave)
	}
	ref.small, ref.out = testRig(t, cpu.New(), key).run(ref.wave, ref.blocks)
	return ref
}

func (ref *reference) check(t *testing.T, r *rig, count int) {
	base := ref.wave
	w := &wave.Wave{Terms: base.Terms, Tables: base.Tables}
	for i := range count {
		rotation := base.Rotations[i%len(base.Sums)]
		outputs := base.Outputs[rotation.First:][:rotation.Count]
		rotation.First = uint32(len(w.Outputs))
		for _, o := range outputs {
			o.Slot = uint32(len(w.Outputs))
			w.Outputs = append(w.Outputs, o)
		}
		w.Sums, w.Rotations = append(w.Sums, base.Sums[i%len(base.Sums)]), append(w.Rotations, rotation)
	}
	small, out := r.run(w, ref.blocks)
	require.NoError(t, r.err)
	if !repeats(small, ref.small) {
		t.Fatalf("keyswitch of %d: %s", count, difference(small, ref.small, r.layouts[0].Shape().SmallWords))
	}
	if !repeats(out, ref.out) {
		t.Fatalf("bootstrap of %d: %s", count, difference(out, ref.out, r.layouts[1].Shape().BlockWords()))
	}
}

// difference describes the first word that breaks the period.
func difference[T uint32 | uint64](got, period []T, words int) string {
	for i, x := range got {
		if want := period[i%len(period)]; x != want {
			return fmt.Sprintf("word %d of result %d is %#x, not %#x", i%words, i/words, x, want)
		}
	}
	return "no result"
}

func repeats[T comparable](got, period []T) bool {
	for chunk := range slices.Chunk(got, len(period)) {
		if !slices.Equal(chunk, period[:len(chunk)]) {
			return false
		}
	}
	return len(got) > 0
}

// boundaries returns the wave sizes on both sides of every change of schedule,
// up to a little over two wide rounds.
func boundaries(s *layout) []int {
	plan := func(count int) any {
		var shape narrowShape
		if count <= s.narrowWidth() {
			shape = s.narrowShape(count)
			shape.blocks, shape.firstBuilder = 0, min(shape.firstBuilder, 1)
		}
		wide := s.wideCount(count, s.shape.Steps())
		whole, legs, _ := s.wideShape(wide, s.shape.Steps())
		return fmt.Sprint(device.CeilDiv(whole, s.wideWidth()), legs, device.CeilDiv(count-wide, s.narrowWidth()), device.CeilDiv(count, keyswitchBatch), shape)
	}
	sizes := []int{1, tile - 1, tile, tile + 1}
	for count := 2; count <= 2*s.wideWidth()+1; count++ {
		if plan(count) != plan(count-1) {
			sizes = append(sizes, count-1, count)
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

func TestGPUEqualsCPU(t *testing.T) {
	kernelBackend(t, false)
	ref := newReference(t, mainKeys(params.Default), 131)
	onBothPaths(t, func(t *testing.T, b *backend) {
		r := testRig(t, b, mainKeys(params.Default))
		sizes := append(boundaries(r.layouts[1].(*layout)), keyswitchBatch, keyswitchBatch+1, 4096)
		t.Log("wave sizes:", sizes)
		for _, count := range sizes {
			ref.check(t, r, count)
		}
	})
}

// A pipeline is a keyswitch and a rotation that follow each other.
type pipeline struct {
	set               params.Set
	switcher, rotator scheme.Role
}

func (p pipeline) String() string { return fmt.Sprintf("%v/%v/%v", p.set, p.switcher, p.rotator) }

// checkPipelines compares waves of the given sizes.
func checkPipelines(t *testing.T, pipelines []pipeline, distinct int, sizes ...int) {
	kernelBackend(t, false)
	for _, p := range pipelines {
		t.Run(p.String(), func(t *testing.T) {
			keys := randomKeys(p.set, p.switcher, p.rotator)
			keys[1].Shape.SmallWords = keys[0].Shape.SmallWords // packing gives more words than unpacking reads
			ref := newReference(t, keys, distinct)
			onBothPaths(t, func(t *testing.T, b *backend) {
				r := testRig(t, b, keys)
				for _, count := range sizes {
					ref.check(t, r, count)
				}
			})
		})
	}
}

func TestGPUOtherKeysEqualCPU(t *testing.T) {
	checkPipelines(t, []pipeline{
		{params.Classic, scheme.Keyswitch, scheme.Bootstrap},
		{params.ClassicGaussian, scheme.Keyswitch, scheme.Bootstrap},
		{params.Default, scheme.Casting, scheme.Bootstrap},
		{params.Default, scheme.Packing, scheme.Unpacking},
	}, 31, 1, 133, 265, 1537)
}

// A card is a wave on a card of at most so many multiprocessors.
type card struct{ multiprocessors, count int }

// skipCalibration leaves out the full launches that opening a card times. Under
// racecheck they take minutes.
func skipCalibration(t testing.TB) {
	calibrate = func(device.Backend) (float64, error) { return 1, nil }
	t.Cleanup(func() { calibrate = device.Calibrate })
}

func checkCards(t *testing.T, cards ...card) {
	kernelBackend(t, false)
	keys := mainKeys(params.InsecureTest)
	ref := newReference(t, keys, 37)
	onBothPaths(t, func(t *testing.T, b *backend) {
		r := testRig(t, b, keys)
		for _, c := range cards {
			t.Run(fmt.Sprintf("%d on %d", c.count, c.multiprocessors), func(t *testing.T) {
				r.layouts[1].(*layout).multiprocessors = min(c.multiprocessors, b.gpu.multiprocessors)
				ref.check(t, r, c.count)
			})
		}
	})
}

// TestGPUOddWaves reaches every kernel of a lookup in few launches, for the sanitizer.
func TestGPUOddWaves(t *testing.T) {
	skipCalibration(t)
	checkCards(t, card{132, 1}, card{16, 11}, card{1, 9}, card{2, 19})
	checkPipelines(t, []pipeline{{params.InsecureTestClassic, scheme.Keyswitch, scheme.Bootstrap}}, 2, 3)
}

func TestGPUSchedulesOfOtherCards(t *testing.T) {
	checkCards(t, card{132, 37}, card{132, 127}, card{132, 1001}, card{114, 1000}, card{108, 109}, card{28, 13}, card{28, 31}, card{3, 29}, card{5, 93}, card{132, 1057}, card{132, 1111}, card{114, 2500})
}

// TestGPUSquashingOneBlock takes two steps, for racecheck.
func TestGPUSquashingOneBlock(t *testing.T) {
	skipCalibration(t)
	b := kernelBackend(t, false)
	for _, set := range []params.Set{params.InsecureTest, params.InsecureTestClassic} {
		keys := randomKeys(set, scheme.Keyswitch, scheme.Squashing)
		keys[1].Shape.Dimension = 2 * keys[1].Shape.GroupBits
		ref, r := newReference(t, keys, 1), testRig(t, b, keys)
		ref.check(t, r, 1)
		r.layouts[1].(*layout).multiprocessors = 2 // so that two classic ciphertexts run solo
		ref.check(t, r, 2)
	}
}

func TestGPUSquashingEqualsCPU(t *testing.T) {
	checkPipelines(t, []pipeline{
		{params.InsecureTest, scheme.Keyswitch, scheme.Squashing},
		{params.InsecureTestClassic, scheme.Keyswitch, scheme.Squashing},
	}, 5, 1, 88, 135)
}

// TestGPUShortLaunches runs every rotation as it would under a display's watchdog.
func TestGPUShortLaunches(t *testing.T) {
	b := kernelBackend(t, false)
	for _, set := range []params.Set{params.InsecureTest, params.InsecureTestClassic} {
		for _, role := range []scheme.Role{scheme.Bootstrap, scheme.Squashing} {
			keys := randomKeys(set, scheme.Keyswitch, role)
			for _, key := range keys { // 17 steps are more than one launch of squashing
				key.Shape.Dimension, key.Shape.SmallWords = 17*4, 80
			}
			r := testRig(t, b, keys)
			l := r.layouts[1].(*layout)
			l.watchdog, l.multiprocessors = true, 2
			newReference(t, keys, 3).check(t, r, 2*l.Width()+1)
		}
	}
}

func TestGPUWavePast65536(t *testing.T) {
	kernelBackend(t, false)
	key := mainKeys(params.InsecureTest)
	ref := newReference(t, key, 37)
	ref.check(t, testRig(t, kernelBackend(t, false), key), 66_001)
}

func TestGPUSlotsPast4GiB(t *testing.T) {
	const far = 1<<29/scheme.BlockWords + 1
	key := mainKeys(params.InsecureTest)
	r := testRig(t, kernelBackend(t, false), key)
	ref := newReference(t, key, 37)
	w, inputs := ref.wave, len(ref.blocks)/scheme.BlockWords

	// Combine moves the inputs out there, and the wave overwrites them.
	buffer := r.alloc(device.OnDevice, (far+len(w.Outputs))*scheme.BlockBytes)
	sums, terms, slots := make([]wave.Sum, inputs), make([]wave.Term, inputs), make([]uint32, inputs)
	for i := range uint32(inputs) {
		sums[i], terms[i], slots[i] = wave.Sum{First: i, Count: 1}, wave.Term{Slot: i, Coeff: -1}, far+i
	}
	require.NoError(t, r.queue.Combine(device.Combine{
		Count: inputs, Dst: buffer, Src: upload(r, ref.blocks),
		Sums: upload(r, sums), Terms: upload(r, terms), Slots: upload(r, slots),
	}))
	for i, term := range w.Terms {
		w.Terms[i] = wave.Term{Slot: far + term.Slot, Coeff: -term.Coeff, Turn: term.Turn}
	}
	for i := range w.Outputs {
		w.Outputs[i].Slot += far
	}
	r.launch(r.prepare(w, buffer, buffer))
	buffer.Offset, buffer.Len = far*scheme.BlockBytes, len(w.Outputs)*scheme.BlockBytes
	require.True(t, slices.Equal(ref.out, download[uint64](r, buffer)))
}

// recordedHashes are those of a wave under real keys, as an NVIDIA H100 computed
// it. They change only with scheme.ArithmeticVersion.
var recordedHashes = map[pipeline]string{
	{params.Default, scheme.Keyswitch, scheme.Bootstrap}:             "d12c0bdab55f350ca135977b1a6392541943cab09bfb3006a2c3c9b84b982e43",
	{params.Classic, scheme.Keyswitch, scheme.Bootstrap}:             "e1551ef50b17c6dd87208fb0e0ff9f815698d6ed18a11e01914c7fa4babff5be",
	{params.InsecureTest, scheme.Keyswitch, scheme.Squashing}:        "f2371b630a072dc6dd0342a34a1fb4a1d15448d24e20fc5f2c223c94587c9359",
	{params.InsecureTestClassic, scheme.Keyswitch, scheme.Squashing}: "a517acd87992b01e518c46049a723a64566e02c4eab71b6bfe029f1e1cf669cd",
}

func checkRecordedHashes(t *testing.T, b device.Backend) {
	for p, want := range recordedHashes {
		wave, blocks := randomWave(rand.New(rand.NewPCG(7, 8)), 11)
		small, out := testRig(t, b, realKeys(t, p.set, p.switcher, p.rotator)).run(wave, blocks)
		assert.Equal(t, want, fmt.Sprintf("%x", sha256.Sum256(append(bytesOf(small...), bytesOf(out...)...))), "%v", p)
	}
}

func TestGPUGivesRecordedHashes(t *testing.T) { checkRecordedHashes(t, kernelBackend(t, false)) }

func TestCPUGivesHashesRecordedOnGPU(t *testing.T) {
	if testing.Short() {
		t.Skip("generates full-size keys")
	}
	checkRecordedHashes(t, cpu.New())
}

func TestGPUArgumentSizes(t *testing.T) {
	onBothPaths(t, func(t *testing.T, b *backend) {
		p := b.program
		for f, want := range map[kernel]uintptr{
			p.combine: unsafe.Sizeof(combineArgs{}), p.narrow: unsafe.Sizeof(rotateArgs{}), p.squashMultiBit: unsafe.Sizeof(rotateArgs{}),
			p.decompose: unsafe.Sizeof(keyswitchArgs{}), p.keyswitch: unsafe.Sizeof(keyswitchArgs{}),
		} {
			got, ok := b.gpu.paramSize(f.function)
			if !ok {
				t.Skip("drivers before 12.4 cannot tell")
			}
			assert.EqualValues(t, want, got, f.name)
		}
	})
}

func TestWideShape(t *testing.T) {
	type shape struct{ wide, whole, legs int }
	for c, want := range map[card]shape{
		{132, 800}:  {0, 0, 1},
		{132, 801}:  {801, 801, 1},
		{132, 1057}: {1056, 1056, 1},
		{132, 1584}: {1584, 0, 2},    // 198 tiles in halves are three turns
		{132, 4096}: {4096, 2112, 9}, // 248 tiles in ninths are 16.9
		{1, 9}:      {8, 8, 1},       // as TestGPUOddWaves has them
		{2, 19}:     {19, 0, 2},
	} {
		s := schedule{multiprocessors: c.multiprocessors, hopper: true, wide: true, twin: true}
		wide := s.wideCount(c.count, 230)
		whole, legs, _ := s.wideShape(wide, 230)
		assert.Equal(t, want, shape{wide, whole, legs}, c)
	}
}

func TestSquashingScratchHoldsASoloLaunch(t *testing.T) {
	shape := randomKeys(params.Classic, scheme.Keyswitch, scheme.Squashing)[1].Shape
	shape.Gadget.Levels = 1
	for multiprocessors := 1; multiprocessors <= 200; multiprocessors++ {
		l := &layout{schedule: schedule{multiprocessors: multiprocessors}, shape: shape}
		require.GreaterOrEqual(t, l.Scratch(l.Width()), l.Width()*squashPolys*doublePolyBytes, multiprocessors)
	}
}

func TestSquashingCostNeverFalls(t *testing.T) {
	for _, set := range []params.Set{params.Default, params.Classic} {
		l := &layout{shape: randomKeys(set, scheme.Keyswitch, scheme.Squashing)[1].Shape}
		for l.multiprocessors = 1; l.multiprocessors <= 200; l.multiprocessors++ {
			for count := range 2*l.Width() + 1 {
				require.GreaterOrEqual(t, l.Cost(count+1), l.Cost(count), "%v: %d on %d", set, count, l.multiprocessors)
			}
		}
	}
}

func TestScheduleFitsEveryCard(t *testing.T) {
	for _, multiprocessors := range []int{1, 2, 14, 28, 64, 108, 114, 132, 148, 170} {
		for _, s := range []schedule{{}, {wide: true}, {wide: true, hopper: true}, {wide: true, hopper: true, twin: true}} {
			s.multiprocessors = multiprocessors
			l := &layout{schedule: s, shape: mainKeys(params.Default)[1].Shape}
			for count := 1; count < 3000; count++ {
				require.GreaterOrEqual(t, l.Scratch(count+1), l.Scratch(count))
				require.GreaterOrEqual(t, l.Cost(count+1), l.Cost(count))
				wide := l.wideCount(count, l.shape.Steps())
				whole, legs, _ := l.wideShape(wide, l.shape.Steps())
				if tiles := device.CeilDiv(wide-whole, tile); legs > l.shape.Steps() || (legs == 1) != (tiles == 0) ||
					tiles > 0 && (tiles <= multiprocessors || whole%tile != 0) ||
					4*tiles > countersBytes || countersBytes+tiles*tile*restingBytes > l.Scratch(count) {
					t.Fatalf("%d on %d multiprocessors: %d whole, and %d legs", count, multiprocessors, whole, legs)
				}
				for left := count - wide; left > 0; {
					n := min(left, l.narrowWidth())
					s := l.narrowShape(n)
					if n < 1 || n > narrowLimit || s.blocks > multiprocessors || s.blocks < n || s.depth < 2 ||
						s.twin && (s.blocks%2 == 1 || s.blocks < 2*n || 2*n > narrowLimit) ||
						(s.blocks-s.firstBuilder)*s.quadsPerBlock < quads || countersBytes+s.depth*n*bundleBytes > l.Scratch(count) {
						t.Fatalf("%d of %d on %d multiprocessors: %+v", n, count, multiprocessors, s)
					}
					left -= n
				}
			}
		}
	}
}
