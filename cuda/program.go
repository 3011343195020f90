package cuda

import (
	"errors"

	"github.com/radixlut/radixlut/internal/device"
)

// A variant is one way to do a kernel's job. kernels/kernels.cu asserts its size.
type variant struct {
	name        string
	sharedBytes int
	hopper      bool // whether it uses instructions that came with Hopper
}

// A kernel is a variant that is loaded, with the block that it was written for.
type kernel struct {
	function
	threads, sharedBytes int
	hopper               bool
}

// A program is the kernels that a device runs.
type program struct {
	combine, decompose, keyswitch             kernel
	narrow, classic                           kernel
	squashClassic, squashSolo, squashMultiBit kernel

	wide kernel // zero on a card with too little shared memory
	twin kernel // zero without Hopper's clusters

	pace device.Pace
}

// newProgram picks the fastest variant of each kernel that the card can run. With
// portable set, it keeps to the instructions of sm_80.
func newProgram(g *gpu, portable bool) (*program, error) {
	p := new(program)
	for _, job := range []struct {
		into     *kernel
		threads  int
		variants []variant
	}{
		{&p.combine, 256, []variant{{"combine", 0, false}}},
		{&p.decompose, 256, []variant{{"decompose", 0, false}}},
		{&p.keyswitch, 256, []variant{{"keyswitch", 196_736, true}, {"keyswitchPortable", 98_368, false}}},
		{&p.narrow, 352, []variant{{"rotateNarrow", 199_328, true}, {"rotateNarrowPortable", 101_008, false}}},
		{&p.twin, 352, []variant{{"rotateTwin", 216_192, true}}},
		{&p.wide, 256, []variant{{"rotateWide", 231_696, true}, {"rotateWidePortable", 166_160, false}}},
		{&p.classic, 128, []variant{{"rotateClassic", 49_792, false}}},
		{&p.squashClassic, 256, []variant{{"squashClassic", 32_768, false}}},
		{&p.squashSolo, 256, []variant{{"squashSolo", 32_768, false}}},
		{&p.squashMultiBit, 256, []variant{{"squashMultiBit", 32_768, false}}},
	} {
		var err error
		*job.into, err = g.pick(job.variants, job.threads, portable)
		if optional := (job.into == &p.wide || job.into == &p.twin) && errors.Is(err, ErrUnsupported); err != nil && !optional {
			return nil, err
		}
	}
	return p, nil
}

// pick returns the first variant that fits the card's shared memory, and is in the
// code that the driver has loaded. The card's architecture does not tell which code
// that is: the environment can make the driver compile the sm_80 PTX on any card.
func (g *gpu) pick(variants []variant, threads int, portable bool) (_ kernel, err error) {
	for _, v := range variants {
		if v.hopper && portable {
			continue
		}
		var f function
		if f, err = g.function(v.name, v.sharedBytes); err == nil {
			return kernel{f, threads, v.sharedBytes, v.hopper}, nil
		}
		if !errors.Is(err, ErrUnsupported) {
			break
		}
	}
	return kernel{}, err
}

func (k kernel) grid(x, y, z int) grid {
	return grid{blocks: [3]int{x, y, z}, threads: k.threads, sharedBytes: k.sharedBytes}
}

func (p *program) String() string {
	switch {
	case p.keyswitch.hopper:
		return "Hopper kernels"
	case p.narrow.hopper:
		return "Hopper rotations and the portable keyswitch"
	}
	return "portable kernels"
}
