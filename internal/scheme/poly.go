package scheme

import (
	"slices"

	"github.com/radixlut/radixlut/internal/scheme/simd"
)

// A multiplier multiplies polynomials modulo X^N + 1 and 2⁶⁴. It is exact, and
// its branches and addresses do not depend on the coefficients, so one factor
// may be a secret key.
type multiplier struct {
	product [2 * N]uint64
	scratch [4 * N]uint64
}

// mulAdd adds a·b to dst. All three have one length, which takes the place of N:
// a power of two from 16 to N.
func (m *multiplier) mulAdd(dst, a, b []uint64) {
	n := len(dst)
	karatsuba(m.product[:], a[:n], b[:n], m.scratch[:])
	for j := range dst {
		dst[j] += m.product[j] - m.product[n+j]
	}
}

// dotAdd adds to dst the inner product of two vectors of polynomials of its
// length, which may also be 1.
func (m *multiplier) dotAdd(dst, mask, key []uint64) {
	if len(dst) == 1 {
		dst[0] += dot(mask, key)
		return
	}
	for at := 0; at < len(key); at += len(dst) {
		m.mulAdd(dst, mask[at:], key[at:])
	}
}

// karatsuba sets z to the plain product of x and y, whose common length n is a
// power of two, 16 or more. z has 2n words and scratch 4n.
func karatsuba(z, x, y, scratch []uint64) {
	n := len(x)
	if l := simd.Active(); l != nil && n == simd.SchoolbookWords {
		l.Schoolbook((*[2 * simd.SchoolbookWords]uint64)(z), (*[simd.SchoolbookWords]uint64)(x), (*[simd.SchoolbookWords]uint64)(y))
		return
	}
	if n == 16 {
		schoolbook((*[32]uint64)(z), (*[16]uint64)(x), (*[16]uint64)(y))
		return
	}
	h := n / 2
	xs, ys, middle, rest := scratch[:h], scratch[h:n], scratch[n:2*n], scratch[2*n:]
	for j := range xs {
		xs[j], ys[j] = x[j]+x[h+j], y[j]+y[h+j]
	}
	karatsuba(middle, xs, ys, rest)
	karatsuba(z[:n], x[:h], y[:h], rest)
	karatsuba(z[n:], x[h:], y[h:], rest)
	z0, z1, z2, z3 := z[:h], z[h:n], z[n:n+h], z[n+h:2*n]
	for j := range z0 {
		shared := z1[j] - z2[j]
		z1[j], z2[j] = middle[j]+shared-z0[j], middle[h+j]-shared-z3[j]
	}
}

// schoolbook takes four coefficients of x at a time, so that y slides through
// registers.
func schoolbook(z *[32]uint64, x, y *[16]uint64) {
	*z = [32]uint64{}
	for i := 0; i <= 12; i += 4 {
		x0, x1, x2, x3 := x[i], x[i+1], x[i+2], x[i+3]
		row := (*[19]uint64)(z[i:])
		var y1, y2, y3 uint64
		for j, y0 := range y {
			row[j] += x0*y0 + x1*y1 + x2*y2 + x3*y3
			y1, y2, y3 = y0, y1, y2
		}
		row[16] += x1*y1 + x2*y2 + x3*y3
		row[17] += x2*y1 + x3*y2
		row[18] += x3 * y1
	}
}

// dot returns the inner product of a mask with a key of at most its length.
func dot(mask, key []uint64) uint64 {
	var sum uint64
	for i, s := range key {
		sum += mask[i] * s
	}
	return sum
}

// extractMask turns one polynomial of a GLWE ciphertext's mask, in place, into the
// LWE mask of coefficient h.
func extractMask[W uint32 | uint64](mask []W, h int) {
	slices.Reverse(mask[:h+1])
	slices.Reverse(mask[h+1:])
	for j := h + 1; j < len(mask); j++ {
		mask[j] = -mask[j]
	}
}
