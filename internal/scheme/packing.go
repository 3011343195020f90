package scheme

import (
	"encoding/binary"
	"slices"
)

// A Packed is a GLWE ciphertext under the packing key that holds up to RingSize
// clean blocks, one to a coefficient: its mask, then as much of its body as is
// used. Each number has [PackedBits] bits.
type Packed []uint16

// PackedBits is the precision of a [Packed]: exactly the steps of a rotation, so
// that unpacking needs no modulus switch.
const PackedBits = 32 - switchShift

// PackedBytes returns the size of the [Packed.Bytes] of n numbers.
func PackedBytes(n int) int { return (n*PackedBits + 7) / 8 }

// Bytes joins the numbers of p into a string of bits, from the least significant bit
// of the first byte on. Our files and those of TFHE-rs both hold that string.
func (p Packed) Bytes() []byte {
	b := make([]byte, PackedBytes(len(p)))
	for j, x := range p {
		at := j * PackedBits
		binary.LittleEndian.PutUint16(b[at/8:], uint16(b[at/8])|x<<(at%8))
	}
	return b
}

// NewPacked returns the first n numbers of a string from [Packed.Bytes].
func NewPacked(b []byte, n int) Packed {
	p := make(Packed, n)
	for j := range p {
		at := j * PackedBits
		p[j] = binary.LittleEndian.Uint16(b[at/8:]) >> (at % 8) & (1<<PackedBits - 1)
	}
	return p
}

// PackingCoeff multiplies a block before its keyswitch with the [Packing] key,
// which moves the message up against the padding bit.
const PackingCoeff = Boxes / MessageModulus

// Pack joins the keyswitched blocks in small, of which there are at most
// RingSize, as Σ X^t·block t. s is the shape of [Packing].
func Pack(s Shape, small []uint32) Packed {
	n, count := s.RingSize, len(small)/s.SmallWords
	sum := make([]uint32, s.Dimension+n)
	for t := range count {
		for at := 0; at < len(sum); at += n {
			dst, src := sum[at:][:n], small[t*s.SmallWords+at:][:n]
			for j, x := range src[:n-t] {
				dst[t+j] += x
			}
			for j, x := range src[n-t:] {
				dst[j] -= x
			}
		}
	}
	packed := make(Packed, s.Dimension+count)
	for j := range packed {
		packed[j] = switchWord(sum[j])
	}
	return packed
}

// Unpack sets small to block t of p, ready to rotate [UnpackingTable] with the
// [Unpacking] key. s is the shape of [Packing].
func (p Packed) Unpack(s Shape, small []uint32, t int) {
	clear(small)
	for at := 0; at < s.Dimension; at += s.RingSize {
		poly := small[at:][:s.RingSize]
		for j := range poly {
			poly[j] = uint32(p[at+j]) << switchShift
		}
		extractMask(poly, t)
	}
	// A value fills PackingCoeff boxes. The offset moves the phase from the middle
	// of the first of those boxes to the middle of the whole run.
	small[s.Dimension] = (uint32(p[s.Dimension+t]) + (PackingCoeff-1)*boxWidth/2) << switchShift
}

// UnpackingTable returns the table that takes an unpacked block to its value.
func UnpackingTable() (table Table) {
	for box := range table {
		table[box] = Encode(box / PackingCoeff)
	}
	return table
}

// PackedPhases is [ClientKey.Phase] for each block of p. A phase is that of the
// value times [PackingCoeff], and [DecodePacked] reads it.
func (k *ClientKey) PackedPhases(p Packed) ([]uint64, error) {
	key, err := k.Secret(PackingSecret)
	if err != nil {
		return nil, err
	}
	words := make([]uint64, len(p))
	for j, x := range p {
		words[j] = uint64(x) << (64 - PackedBits)
	}
	product := make([]uint64, k.owner.Params.Values().Packing.PolynomialSize)
	new(multiplier).dotAdd(product, words, key)
	phases := slices.Clone(words[len(key):])
	for t := range phases {
		phases[t] -= product[t]
	}
	return phases, nil
}

// DecodePacked returns the value nearest to a phase of a [Packed], in
// [0, 2·MessageModulus).
func DecodePacked(phase uint64) int {
	return int((phase + Encode(PackingCoeff/2)) / Encode(PackingCoeff))
}
