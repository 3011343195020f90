package scheme

import (
	"math"

	"github.com/radixlut/radixlut/internal/fft"
)

// A KeyStep is one step of the bootstrap key in the Fourier domain.
//
// For each frequency and subset it has the 2×2 matrix of a GGSW ciphertext:
// entry 4·row + 2·column is a real part, and the next one its imaginary part.
// Row 0 multiplies the accumulator's mask, and column 0 gives the new mask.
type KeyStep [fft.Points][Subsets][8]float64

// keyScale makes an inverse transform come out in units of one digit, 2⁴².
const keyScale = 1.0 / (1 << (64 - digitBits)) / fft.Points

// ExpandStep sets dst to one step of the bootstrap key.
func (k *ServerKey) ExpandStep(dst *KeyStep, step int) {
	key := k.parts.Bootstrap
	masks := newStream(key.Seed)
	var mask [N]uint64
	var polys [4]fft.Poly
	for subset := range Subsets {
		var spectra [4]*fft.Spectrum
		for row := range 2 {
			r := step*rowsPerStep + 2*subset + row
			masks.row(mask[:], r)
			for column, words := range [2][]uint64{mask[:], key.Bodies[r*N:][:N]} {
				p := &polys[2*row+column]
				for j, x := range words {
					p[j] = float64(int64(x)) * keyScale
				}
				spectra[2*row+column] = fft.Forward(p)
			}
		}
		for f := range dst {
			for i, s := range spectra {
				dst[f][subset][2*i], dst[f][subset][2*i+1] = s.At(f)
			}
		}
	}
}

// An Accumulator is the state of one blind rotation: a GLWE ciphertext, in
// units of one digit and not reduced.
type Accumulator struct {
	polys [2]fft.Poly // mask, body
}

// Start sets a to the trivial encryption of table, turned back by the body of a
// keyswitched ciphertext and by half a box.
func (a *Accumulator) Start(table *Table, body uint32) {
	clear(a.polys[0][:])
	for j := range a.polys[1] {
		box := (j + int(switchBody(body)) + boxWidth/2) / boxWidth
		entry := table[box%Boxes]
		if box/Boxes%2 == 1 {
			entry = -entry
		}
		a.polys[1][j] = float64(int64(entry) >> (64 - digitBits))
	}
}

// Rotate runs the blind rotation of each started accumulator by the matching
// ciphertext in small, whose length is a multiple of theirs. They share one
// pass over the key.
func Rotate(accs []Accumulator, small []uint32, key []KeyStep) {
	width := len(small) / len(accs)
	for step := range key {
		for c := range accs {
			accs[c].step(&key[step], switchGroup(small[c*width:], step))
		}
	}
}

// step replaces the accumulator by its external product with the bundle
// Σ X^degree·GGSW, of which the one term that the key bits select is not zero.
func (a *Accumulator) step(key *KeyStep, degrees [Subsets]uint16) {
	for p := range a.polys {
		for j, y := range &a.polys[p] {
			a.polys[p][j] = digit(y)
		}
	}
	mask, body := fft.Forward(&a.polys[0]), fft.Forward(&a.polys[1])

	tables := fft.Constants()
	var monomials [Subsets]complex128
	for f := range key {
		for v, degree := range degrees {
			monomials[v] = tables.Root[degree*tables.Exponent[f]%(2*N)]
		}
		mr, mi := mask.At(f)
		br, bi := body.At(f)
		for column, out := range [2]*fft.Spectrum{mask, body} {
			xr, xi := bundleTimes(&key[f], 2*column, &monomials, mr, mi)
			yr, yi := bundleTimes(&key[f], 4+2*column, &monomials, br, bi)
			out.Set(f, xr+yr, xi+yi)
		}
	}
	fft.Inverse(mask)
	fft.Inverse(body)
}

// bundleTimes returns one entry of the bundle at one frequency, times z. The
// four real sums run in ascending subsets, as the GPU's matrix instruction does.
func bundleTimes(key *[Subsets][8]float64, entry int, monomials *[Subsets]complex128, zr, zi float64) (re, im float64) {
	var rr, ri, ir, ii float64
	for v, w := range monomials {
		gr, gi := key[v][entry&6], key[v][entry&6+1]
		rr, ri = math.FMA(real(w), gr, rr), math.FMA(real(w), gi, ri)
		ir, ii = math.FMA(imag(w), gr, ir), math.FMA(imag(w), gi, ii)
	}
	x, y := rr-ii, ri+ir
	return math.FMA(x, zr, float64(-y*zi)), math.FMA(x, zi, float64(y*zr))
}

// digit rounds y to an integer, ties to even, and reduces it to [-2²¹, 2²¹).
// Whatever the input, |y| stays under 2⁵⁹: it sums 2N products of a digit with
// 16 key coefficients of at most 2²¹.
func digit(y float64) float64 {
	return float64(int64(math.RoundToEven(y)) << (64 - digitBits) >> (64 - digitBits))
}

// Extract sets block to the result of a finished rotation: for an input m, an
// encryption of entry m+box of the table, plus offset.
func (a *Accumulator) Extract(block []uint64, box int, offset uint64) {
	var mask, body [N]uint64
	for j, y := range &a.polys[0] {
		mask[j] = torus(y)
	}
	h := box * boxWidth
	body[h] = torus(a.polys[1][h]) + offset
	extract(block, mask[:], body[:], h)
}

// torus converts y to a word, keeping 32 bits below the unit. All but the last
// rounding is exact.
func torus(y float64) uint64 {
	const modulus = 1 << digitBits
	y -= float64(math.RoundToEven(y/modulus) * modulus)
	return uint64(int64(math.RoundToEven(y*(1<<32)))) << (32 - digitBits)
}

// switchShift takes a 32-bit word to the 2N steps of a rotation.
const switchShift = 20

// switchGroup returns the degree of each subset's monomial in one step. It sums
// the mask words and then rounds, once. Rounding first would still decrypt, but
// would fail with probability 2⁻⁷².
func switchGroup(small []uint32, step int) (degrees [Subsets]uint16) {
	for subset := range degrees {
		sum := uint32(1 << (switchShift - 1))
		for i, a := range small[step*GroupBits:][:GroupBits] {
			sum += a * uint32(subset>>(GroupBits-1-i)&1)
		}
		degrees[subset] = uint16(sum >> switchShift)
	}
	return degrees
}

// switchBody rounds down, which is half a step less than rounding to nearest,
// and so centres each box on its value.
func switchBody(body uint32) uint16 { return uint16(body >> switchShift) }
