package cuda

// Dynamic shared memory of the rotation kernels: the sizes of their Shared
// structs, which kernels.cu asserts.
const (
	narrowSharedBytes   = 182_928
	portableSharedBytes = 101_008
	wideSharedBytes     = 221_952
)

// A program is the kernels of one code path, on one GPU.
type program struct {
	combine, decompose, keyswitch function

	narrow      function
	narrowBytes int

	// hopper says that narrow is the Hopper kernel, and that wide exists.
	hopper bool
	wide   function
}

// newProgram picks the Hopper path on the cards that the sm_90 cubin runs on,
// unless portable is set. Later cards compile the sm_80 PTX.
func newProgram(g *gpu, portable bool) (*program, error) {
	p := &program{hopper: !portable && g.major == 9 && g.sharedPerBlock >= wideSharedBytes}
	type kernel struct {
		dst         *function
		name        string
		sharedBytes int
	}
	kernels := []kernel{{&p.combine, "combine", 0}, {&p.decompose, "decompose", 0}, {&p.keyswitch, "keyswitch", 0}}
	if p.hopper {
		p.narrowBytes = narrowSharedBytes
		kernels = append(kernels, kernel{&p.narrow, "rotateNarrow", p.narrowBytes}, kernel{&p.wide, "rotateWide", wideSharedBytes})
	} else {
		p.narrowBytes = portableSharedBytes
		kernels = append(kernels, kernel{&p.narrow, "rotateNarrowPortable", p.narrowBytes})
	}
	for _, k := range kernels {
		var err error
		if *k.dst, err = g.function(k.name, k.sharedBytes); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *program) String() string {
	if p.hopper {
		return "Hopper kernels"
	}
	return "portable kernels"
}
