package scheme

import (
	"math"

	"github.com/radixlut/radixlut/internal/scheme/fft"
	"github.com/radixlut/radixlut/internal/scheme/simd"
)

// A MultiBit is the [Accumulator] for groups of four key bits: a GLWE ciphertext,
// mask first, in units of [TableUnit] and not reduced.
//
// The multi-bit rotation is due to Zhou, Yang, Liu, Zhang and Li, "Faster
// Bootstrapping With Multiple Addends" (IEEE Access, 2018). This form of it, with a
// GGSW ciphertext for every subset, is Algorithm 20 of the TFHE-rs handbook.
type MultiBit simd.Operand

// multiBitSpectrum transforms a polynomial of the key, in p. Its scale makes an
// inverse transform come out in the accumulator's unit.
func multiBitSpectrum(p *fft.Poly, words []uint64) *fft.Spectrum {
	for j, x := range words {
		p[j] = float64(int64(x)) * (1.0 / TableUnit / fft.Points)
	}
	return simd.Active().Forward(p)
}

// firstSpectrum is multiBitSpectrum for the first step, whose digits are the table.
//
// A table has its weight at the lowest frequencies, and so has a binary key, which
// multiplies the rounding errors. With a flat table this one step would add a third to
// the output's variance. But a word counts only modulo 1, so it is taken here as the
// difference of two running sums, each reduced. The polynomial is then 1 - X times a
// bounded one, and all but vanishes at those frequencies.
func firstSpectrum(p *fft.Poly, words []uint64) *fft.Spectrum {
	const scale = 0x1p64 / TableUnit / fft.Points
	exact, sum := new(fft.DoublePoly), uint64(0)
	for j, x := range words {
		exact[j] = word128{hi: sum + x}.fraction(scale).Plus(word128{hi: sum}.fraction(-scale))
		sum += x
	}
	return exactSpectrum(p, exact)
}

// pairUp replaces the matrices K and K' of each subset and its complement, at each
// frequency of a step. Matrix p becomes K + K', and matrix Pairs+p becomes i(K - K').
//
// Their monomials are conjugate, and w·K + w̄·K' = Re w·(K + K') + Im w·i(K - K'). So a
// bundle is a sum of these matrices with real factors, which halves its multiplications.
func pairUp(step []float64) {
	for f := range fft.Points {
		matrices := (*[Subsets * matrixWords]float64)(step[f*Subsets*matrixWords:])
		before := *matrices
		for p := range Pairs {
			for i := 0; i < matrixWords; i += 2 {
				k, other := before[p*matrixWords+i:], before[(Subsets-1-p)*matrixWords+i:]
				sum, turned := matrices[p*matrixWords+i:], matrices[(Pairs+p)*matrixWords+i:]
				sum[0], sum[1], turned[0], turned[1] = k[0]+other[0], k[1]+other[1], other[1]-k[1], k[0]-other[0]
			}
		}
	}
}

func (a *MultiBit) Start(s Shape, table *Table, small []uint32) {
	clear(a.Polys[0][:])
	body := switchBody(s, small)
	for j := range a.Polys[1] {
		a.Polys[1][j] = float64(int64(table.coefficient(j, body)) >> (64 - digitBits))
	}
}

// Step replaces the accumulator by its external product with the bundle
// Σ X^degree·GGSW, a sum over the subsets of the step's key bits. Only the GGSW of
// the subset that the secret key selects encrypts 1; the others encrypt 0.
func (a *MultiBit) Step(_ Shape, key []float64, small []uint32, step int) {
	for p := range a.Polys {
		for j, y := range &a.Polys[p] {
			a.Polys[p][j] = digit(y)
		}
	}
	mask, body := fft.Forward(&a.Polys[0]), fft.Forward(&a.Polys[1])
	a.Degrees, _ = switchGroup(small, step)
	applyBundle(key, &a.Degrees, mask, body)
	inverse := fft.Inverse
	if a.Degrees.Odd() {
		inverse = fft.InverseTimesRoot
	}
	inverse(mask)
	inverse(body)
}

// applyBundle sums each number of a bundle in ascending matrices, as the GPU's matrix
// instruction does.
func applyBundle(key []float64, degrees *simd.Degrees, mask, body *fft.Spectrum) {
	tables := fft.Constants()
	var factors [Subsets]float64
	for f := range fft.Points {
		for p, degree := range degrees {
			w := tables.HalfPower(degree, f)
			factors[p], factors[Pairs+p] = real(w), imag(w)
		}
		matrices := (*[Subsets * matrixWords]float64)(key[f*Subsets*matrixWords:])
		var b0, b1, b2, b3, b4, b5, b6, b7 float64 // an array would not stay in registers
		for k, x := range &factors {
			m := (*[matrixWords]float64)(matrices[k*matrixWords:])
			b0, b1, b2, b3 = math.FMA(x, m[0], b0), math.FMA(x, m[1], b1), math.FMA(x, m[2], b2), math.FMA(x, m[3], b3)
			b4, b5, b6, b7 = math.FMA(x, m[4], b4), math.FMA(x, m[5], b5), math.FMA(x, m[6], b6), math.FMA(x, m[7], b7)
		}
		applyMatrix(&[matrixWords]float64{b0, b1, b2, b3, b4, b5, b6, b7}, mask, body, f)
	}
}

// applyMatrix multiplies frequency f of a GLWE ciphertext by a matrix. Each of
// the four complex products is rounded before they are summed.
func applyMatrix(m *[matrixWords]float64, mask, body *fft.Spectrum, f int) {
	times := func(x, y, zr, zi float64) (re, im float64) {
		return math.FMA(x, zr, float64(-y*zi)), math.FMA(x, zi, float64(y*zr))
	}
	mr, mi := mask.At(f)
	br, bi := body.At(f)
	ar, ai := times(m[0], m[1], mr, mi)
	cr, ci := times(m[4], m[5], br, bi)
	mask.Set(f, ar+cr, ai+ci)
	ar, ai = times(m[2], m[3], mr, mi)
	cr, ci = times(m[6], m[7], br, bi)
	body.Set(f, ar+cr, ai+ci)
}

// digit rounds y to an integer, ties to even, and reduces it to [-2²¹, 2²¹).
// Whatever the input, |y| stays under 2⁶⁰: it sums 2N products of a digit with
// 16 key coefficients of at most 2²².
func digit(y float64) float64 {
	return float64(int64(math.RoundToEven(y)) << (64 - digitBits) >> (64 - digitBits))
}

func (a *MultiBit) Extract(block []uint64, box int, offset uint64) {
	for j, y := range &a.Polys[0] {
		block[j] = torus(y)
	}
	extractMask(block[:N], box*boxWidth)
	block[N] = torus(a.Polys[1][box*boxWidth]) + offset
}

// torus converts y to a word, keeping 32 bits below the unit. The reduction is
// exact, so only the last step rounds.
func torus(y float64) uint64 {
	const modulus = 1 << digitBits
	y -= float64(math.RoundToEven(y/modulus) * modulus)
	return uint64(int64(math.RoundToEven(y*(1<<32)))) << (32 - digitBits)
}
