package cuda

import "os"

// A kernel is a function with the block that it was written for.
// kernels/kernels.cu asserts these sizes.
type kernel struct {
	function
	threads, sharedBytes int
}

const wideSharedBytes = 231_696

// A program is the kernels of one code path, on one GPU.
type program struct {
	combine, decompose, keyswitch                  kernel
	narrow, classic, squashClassic, squashMultiBit kernel

	// hopper says that keyswitch and narrow are the Hopper kernels, and that wide exists.
	hopper bool
	wide   kernel
}

// newProgram picks the Hopper path on the cards that the sm_90a cubin runs on,
// unless portable is set. Later cards compile the sm_80 PTX, which has no Hopper
// kernels, and so does any card under the driver's switch for that.
func newProgram(g *gpu, portable bool) (p *program, err error) {
	portable = portable || os.Getenv("CUDA_FORCE_PTX_JIT") == "1"
	load := func(name string, threads, sharedBytes int) kernel {
		k := kernel{threads: threads, sharedBytes: sharedBytes}
		if err == nil {
			k.function, err = g.function(name, sharedBytes)
		}
		return k
	}
	p = &program{
		combine:        load("combine", 256, 0),
		decompose:      load("decompose", 256, 0),
		classic:        load("rotateClassic", 128, 49_792),
		squashClassic:  load("squashClassic", 512, 65_600),
		squashMultiBit: load("squashMultiBit", 512, 65_600),
		hopper:         !portable && g.major == 9 && g.sharedPerBlock >= wideSharedBytes,
	}
	if p.hopper {
		p.keyswitch = load("keyswitch", 256, 196_736)
		p.narrow, p.wide = load("rotateNarrow", 352, 182_944), load("rotateWide", 256, wideSharedBytes)
	} else {
		p.keyswitch = load("keyswitchPortable", 256, 98_368)
		p.narrow = load("rotateNarrowPortable", 352, 101_008)
	}
	return p, err
}

func (k kernel) grid(x, y, z int) grid {
	return grid{blocks: [3]int{x, y, z}, threads: k.threads, sharedBytes: k.sharedBytes}
}

func (p *program) String() string {
	if p.hopper {
		return "Hopper kernels"
	}
	return "portable kernels"
}
