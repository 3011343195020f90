package scheme

import (
	"math"

	"github.com/radixlut/radixlut/params"
)

// noise fills dst with signed samples from a row of the stream of s.
func (s Seed) noise(dst []uint64, row int, d params.Distribution) {
	if d.BoundLog == 0 {
		uniform := make([]uint64, 2*len(dst))
		s.Row(uniform, row)
		for i := range dst {
			dst[i] = gaussian(uniform[2*i], uniform[2*i+1], d.StdDev*0x1p64)
		}
		return
	}
	// TUniform: integers in [-2ᵇ, 2ᵇ], the two ends with half the weight.
	s.Row(dst, row)
	for i, u := range dst {
		u &= 1<<(d.BoundLog+2) - 1
		dst[i] = u>>1 + u&1 - 1<<d.BoundLog
	}
}

// gaussian turns two uniform words into a rounded Gaussian sample, by the
// Box-Muller transform. Its tail ends at 9.4σ.
//
// The logarithm and the sine are fixed series and not those of package math,
// which branch on their argument and differ between platforms.
func gaussian(u, v uint64, sigma float64) uint64 {
	// x = (u+½)/2⁶⁴ is 2^-halvings · m for m in (½, 1], and ln m = 2·atanh(z).
	x := (float64(float64(int64(u>>32))*0x1p32) + float64(int64(u&(1<<32-1))) + 0.5) * 0x1p-64
	bits := math.Float64bits(x) - 1
	halvings, m := 1022-int64(bits>>52), math.Float64frombits(bits&(1<<52-1)+1022<<52+1)
	z := (1 - m) / (1 + m)
	atanh := 0.0
	for k := 35.0; k > 0; k -= 2 {
		atanh = float64(atanh*z*z) + 1/k
	}
	radius := math.Sqrt(2 * (float64(float64(halvings)*math.Ln2) + float64(2*z*atanh)))

	angle := float64(int64(v)) * (math.Pi * 0x1p-64) // within a right angle of 0
	sine := 1.0
	for k := 22.0; k > 0; k -= 2 {
		sine = 1 - float64(sine*angle*angle/(k*(k+1)))
	}

	// Adding 1.5·2⁵² rounds, and leaves the integer in the mantissa.
	const shift = 0x1.8p52
	return math.Float64bits(float64(sigma*radius*angle*sine)+shift) - math.Float64bits(shift)
}
