package simd

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/internal/scheme/fft"
)

// The other routines are tested in package scheme, beside their definitions.

func TestChoose(t *testing.T) {
	narrow, wide := &Level{name: "avx2"}, &Level{name: "avx512"}
	levels := []*Level{nil, narrow, wide}
	for name, want := range map[string]*Level{"": wide, "portable": nil, "avx2": narrow, "AVX2": narrow, "avx512": wide, "neon": wide} {
		assert.Same(t, want, choose(levels, name), name)
	}
	assert.Same(t, narrow, choose(levels[:2], "avx512"), "a name cannot raise the level")
}

func randomPoly(random *rand.Rand) *fft.Poly {
	p := new(fft.Poly)
	for j := range p {
		p[j] = math.Ldexp(random.NormFloat64(), random.IntN(60))
	}
	return p
}

func TestTransformsGiveThePortableBits(t *testing.T) {
	if len(Levels()) == 1 {
		t.Skip("no vector instructions on this machine, or in this build")
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, l := range Levels()[1:] {
		for range 10 {
			p := randomPoly(random)
			q := *p
			want, got := fft.Forward(p), l.Forward(&q)
			require.True(t, *want == *got, "forward, %v", l)
			left, right := *want, *got
			require.True(t, *fft.InverseTimesRoot(&left) == *l.InverseTimesRoot(&right), "inverse times X^½, %v", l)
			require.True(t, *fft.Inverse(want) == *l.Inverse(got), "inverse, %v", l)

			var x, spare fft.DoublePoly
			for j, hi := range p {
				x[j] = fft.Double{Hi: hi, Lo: hi * random.NormFloat64() * 0x1p-54}
			}
			y := x
			x.Forward()
			l.ForwardDouble(&y, &spare)
			require.True(t, x == y, "double-double forward, %v", l)
			x.Inverse()
			l.InverseDouble(&y, &spare)
			require.True(t, x == y, "double-double inverse, %v", l)
		}
	}
}

func TestMulAddAtEveryLength(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, l := range Levels() {
		for n := range 3*maxLanes + 2 {
			z, x, c := make([]uint64, n+1), make([]uint64, n), random.Uint64()
			want := make([]uint64, n+1) // the last word must stay 0
			for i := range x {
				z[i], x[i] = random.Uint64(), random.Uint64()
				want[i] = z[i] + c*x[i]
			}
			l.MulAdd(z, x, c)
			require.Equal(t, want, z, "%v, %d words", l, n)
		}
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	p, q := randomPoly(rand.New(rand.NewPCG(2, 2))), new(fft.Poly)
	for _, l := range Levels()[1:] {
		b.Run(l.String(), func(b *testing.B) {
			for b.Loop() {
				*q = *p
				l.Inverse(l.Forward(q))
			}
		})
	}
}
