package tfhers

import (
	"fmt"

	"github.com/radixlut/radixlut/params"
)

// dimensions are what both halves of a key set say of their parameter set. They
// tell our sets apart.
type dimensions struct {
	n, k, size           int
	bootstrap, keyswitch params.Gadget
	grouping             int
}

func (d dimensions) String() string {
	return fmt.Sprintf("n = %d, k = %d, N = %d, bootstrap %v, keyswitch %v, grouping factor %d",
		d.n, d.k, d.size, gadgetName(d.bootstrap), gadgetName(d.keyswitch), d.grouping)
}

func gadgetName(g params.Gadget) string { return fmt.Sprintf("%dx%d", g.BaseLog, g.Levels) }

func noiseName(d params.Distribution) string {
	if d.BoundLog == 0 {
		return fmt.Sprintf("Gaussian(%g)", d.StdDev)
	}
	return fmt.Sprintf("TUniform(%d)", d.BoundLog)
}

// findSet returns the set with the given dimensions, or fails.
//
// It ignores which modulus switch a classic key asks for. We always take the
// centered one, which needs no key material and has the least noise.
func (r reader) findSet(d dimensions) params.Set {
	for _, set := range params.All() {
		v := set.Values()
		if d == (dimensions{v.LWEDimension, v.GLWEDimension, v.PolynomialSize, v.Bootstrap, v.Keyswitch, v.GroupingFactor}) {
			return set
		}
	}
	r.Unsupported("its parameter set (%v) is not one of the 2_2 sets at 2^-128: classic, with TUniform or Gaussian noise, or GPU group-4", d)
	return params.Set{}
}
