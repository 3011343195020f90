package simd

import (
	"encoding/binary"

	"github.com/radixlut/radixlut/internal/scheme/fft"
)

// Forward is [fft.Forward].
func (l *Level) Forward(p *fft.Poly) *fft.Spectrum {
	if l == nil {
		return fft.Forward(p)
	}
	l.forward(&p[0], &l.tables().twiddles[0])
	return (*fft.Spectrum)(p)
}

// ForwardDigits is [fft.Forward] of the 22-bit digits of p, whose coefficients are
// under 2⁶³.
func (l *Level) ForwardDigits(p *fft.Poly) *fft.Spectrum {
	l.forwardDigits(&p[0], &l.tables().twiddles[0])
	return (*fft.Spectrum)(p)
}

// Inverse is [fft.Inverse].
func (l *Level) Inverse(s *fft.Spectrum) *fft.Poly {
	l.inverse(&s[0], &l.tables().twiddles[0])
	return (*fft.Poly)(s)
}

// InverseTimesRoot is [fft.InverseTimesRoot].
func (l *Level) InverseTimesRoot(s *fft.Spectrum) *fft.Poly {
	l.inverseTimesRoot(&s[0], &l.tables().halfTwiddles[0])
	return (*fft.Poly)(s)
}

const (
	subsets     = 16
	pairs       = subsets / 2
	matrixWords = 8
	cacheLine   = 64
)

// Arrange reorders a step of a bootstrap key, in place, for [Level.Bundle] or
// [Level.Multiply]: each word of a vector of frequencies becomes a vector.
func (l *Level) Arrange(step []float64) {
	var buffer [maxLanes * subsets * matrixWords]float64
	words := len(step) / fft.Points
	for ; len(step) > 0; step = step[l.lanes*words:] {
		copy(buffer[:], step[:l.lanes*words])
		for lane := range l.lanes {
			for word, x := range buffer[lane*words:][:words] {
				step[word*l.lanes+lane] = x
			}
		}
	}
}

// Degrees are those of a step's monomials, one for each pair of subsets. They count
// halves, are below 4N, and are all even or all odd.
type Degrees [pairs]uint16

// Odd reports whether the degrees are odd, so that the step also multiplies by X^½.
func (d *Degrees) Odd() bool { return d[0]%2 == 1 }

// An Operand is a GLWE ciphertext, with the degrees of its next bundle.
type Operand struct {
	Polys   [2]fft.Poly
	Degrees Degrees

	// An odd number of cache lines spreads a batch over the sets of the cache.
	_ [48]byte
}

// Bundle multiplies the spectra of each operand by its bundle, at the vectors of
// frequencies in [from, to). The batch shares one pass over that range of key,
// which is an arranged step.
func (l *Level) Bundle(batch []Operand, key []float64, from, to int) {
	words := l.lanes * subsets * matrixWords
	key = key[:fft.Points/l.lanes*words]
	// The routine prefetches the key, pace bytes at a time. A pace above one cache
	// line would skip lines, and throw off the processor's own prefetcher.
	pace := min(8*words/(2*subsets*((len(batch)+1)/2)), cacheLine)
	first, exponents, powers := &batch[0], &fft.Constants().Exponent, &l.tables().powers
	for i := from; i < to; i++ {
		f := i * l.lanes
		l.bundle(&first.Polys[0][f], &first.Degrees[0], len(batch), &key[i*words], pace, &exponents[f], &powers.orders[0])
	}
}

// Multiply multiplies two spectra by an arranged step of a classic key.
func (l *Level) Multiply(spectra *[2]fft.Poly, key []float64) {
	l.multiply(&spectra[0][0], &key[:fft.Points*matrixWords][0])
}

// A Ring is a polynomial modulo 2³², followed by a cache line in which
// [Level.Differences] continues it past its last coefficient.
type Ring struct {
	Words [fft.N]uint32
	wrap  [16]uint32
}

// Differences sets p to the 23-bit digits of X^degree·r - r.
func (l *Level) Differences(p *fft.Poly, r *Ring, degree uint16) {
	for j := range l.lanes {
		r.wrap[j] = -r.Words[j]
	}
	l.differences(&p[0], &r.Words[0], int(degree))
}

// Accumulate adds p to r, rounded to 64-bit integers with saturation.
func (l *Level) Accumulate(r *Ring, p *fft.Poly) { l.accumulate(&r.Words[0], &p[0]) }

// Rows is the number of rows that [Level.SubtractRows] takes.
const Rows = 8

// SubtractRows takes from sum, whose length is a multiple of 16, each of the first
// rows of key times its digit. A batch makes turns calls on the same rows, of
// which this is number turn. Each call prefetches its share of the next rows.
func (l *Level) SubtractRows(sum, key []uint32, digits *[Rows]int8, turn, turns int) {
	var packed [Rows]byte
	for i, d := range digits {
		packed[i] = byte(d)
	}
	key = key[:Rows*len(sum)]
	ahead, pace := 4*len(key)*(turns+turn)/turns, min(Rows*8*l.lanes/turns, cacheLine)
	l.subtractRows(&sum[0], &key[0], len(sum), binary.LittleEndian.Uint64(packed[:]), ahead, pace)
}

// MulAdd adds c times x to z, modulo 2⁶⁴. z is at least as long as x.
func (l *Level) MulAdd(z, x []uint64, c uint64) {
	if l != nil && len(x) >= l.lanes {
		_ = z[len(x)-1]
		vectors := len(x) / l.lanes
		l.mulAdd(&z[0], &x[0], vectors, c)
		z, x = z[vectors*l.lanes:], x[vectors*l.lanes:]
	}
	for i, word := range x {
		z[i] += c * word
	}
}

// SchoolbookWords is the length of the factors of [Level.Schoolbook].
const SchoolbookWords = 64

// Schoolbook sets z to the plain product of x and y, modulo 2⁶⁴. Its branches and
// addresses do not depend on them.
func (l *Level) Schoolbook(z *[2 * SchoolbookWords]uint64, x, y *[SchoolbookWords]uint64) {
	l.schoolbook(&z[0], &x[0], &y[0])
}
