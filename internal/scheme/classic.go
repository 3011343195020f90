package scheme

import (
	"math"

	"github.com/radixlut/radixlut/internal/scheme/fft"
	"github.com/radixlut/radixlut/internal/scheme/simd"
)

// A Classic is the [Accumulator] for one key bit at a time: a GLWE ciphertext,
// modulo 2³². Against 64-bit words that adds 0.2 % to the output's variance.
// The rotation is Algorithm 18 of the TFHE-rs handbook.
type Classic struct {
	rings [2]simd.Ring // mask, body
	polys [2]fft.Poly
}

const classicDigitBits = 23

// classicSpectrum is multiBitSpectrum for a classic key, and rounds only once. The
// roundings of a plain transform would put the output's variance 9 % over the
// model.
func classicSpectrum(p *fft.Poly, words []uint64) *fft.Spectrum {
	exact := new(fft.DoublePoly)
	for j, x := range words {
		exact[j] = word128{hi: x}.fraction(0x1p32 / fft.Points)
	}
	return exactSpectrum(p, exact)
}

func (a *Classic) Start(s Shape, table *Table, small []uint32) {
	clear(a.rings[0].Words[:])
	body := switchBody(s, small)
	for j := range a.rings[1].Words {
		a.rings[1].Words[j] = uint32(table.coefficient(j, body) >> 32)
	}
}

// Step adds the external product of the key bit with X^degree·a - a.
func (a *Classic) Step(_ Shape, key []float64, small []uint32, step int) {
	for p := range a.rings {
		differences(&a.polys[p], &a.rings[p].Words, switchWord(small[step]))
	}
	mask, body := fft.Forward(&a.polys[0]), fft.Forward(&a.polys[1])
	for f := range fft.Points {
		applyMatrix((*[matrixWords]float64)(key[f*matrixWords:]), mask, body, f)
	}
	for p, spectrum := range [2]*fft.Spectrum{mask, body} {
		for j, y := range fft.Inverse(spectrum) {
			a.rings[p].Words[j] += uint32(saturate(y))
		}
	}
}

// differences sets p to the digits of X^degree·words - words.
func differences(p *fft.Poly, words *[N]uint32, degree uint16) {
	for j, own := range words {
		from := uint(j) - uint(degree)
		sign := -uint32(from / N % 2)
		difference := words[from%N] ^ sign - sign - own
		p[j] = float64(int32(difference+1<<(31-classicDigitBits)) >> (32 - classicDigitBits))
	}
}

// saturate rounds y, ties to even. The limits are 48σ out, so only a malformed
// key reaches them; they are those of the GPU's conversion.
func saturate(y float64) int64 {
	switch {
	case y >= 0x1p63:
		return math.MaxInt64
	case y <= -0x1p63:
		return math.MinInt64
	}
	return int64(math.RoundToEven(y))
}

func (a *Classic) Extract(block []uint64, box int, offset uint64) {
	for j, x := range &a.rings[0].Words {
		block[j] = uint64(x) << 32
	}
	extractMask(block[:N], box*boxWidth)
	block[N] = uint64(a.rings[1].Words[box*boxWidth])<<32 + offset
}
