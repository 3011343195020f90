package scheme

import "github.com/radixlut/radixlut/params"

// KeyswitchRows returns the number of rows of a keyswitch key, which is also
// the number of digits that a block's mask becomes.
func KeyswitchRows(set params.Set) int { return N * set.Values().KeyswitchLevels }

// ExpandKeyswitch fills dst with rows of the keyswitch key from first on, each
// of [SmallWords] words rounded to their top 32 bits. The rounding adds 2⁻¹⁹ of
// the key's own noise variance.
func (k *ServerKey) ExpandKeyswitch(dst []uint32, first int) {
	set, key := k.Owner().Params, k.parts.Keyswitch
	n, width := set.Values().LWEDimension, SmallWords(set)
	masks, wide := newStream(key.Seed), make([]uint64, width)
	for i := range len(dst) / width {
		masks.row(wide[:n], first+i)
		wide[n] = key.Bodies[first+i]
		for j, x := range wide {
			dst[i*width+j] = round32(x)
		}
	}
}

// Keyswitch switches each block of src to the small key, modulo 2³²: the result
// is (0, b) - Σ digit·row. key holds every row from [ServerKey.ExpandKeyswitch],
// and the blocks share one pass over it. The arithmetic is exact, so its order
// is free.
func Keyswitch(set params.Set, dst []uint32, src []uint64, key []uint32) {
	v, width := set.Values(), SmallWords(set)
	count := len(src) / BlockWords
	clear(dst[:count*width])
	for c := range count {
		dst[c*width+v.LWEDimension] = round32(src[c*BlockWords+N])
	}
	var buffer [32]int8
	digits := buffer[:v.KeyswitchLevels]
	for i := range N {
		for c := range count {
			decompose(digits, src[c*BlockWords+i], v.KeyswitchBaseLog)
			out := dst[c*width:][:width]
			for level, d := range digits {
				for j, x := range key[(i*len(digits)+level)*width:][:len(out)] {
					out[j] -= uint32(d) * x
				}
			}
		}
	}
}

func round32(x uint64) uint32 { return uint32((x + 1<<31) >> 32) }

// decompose writes x, rounded to its top baseLog·len(digits) bits, as digits in
// [-B/2, B/2], least significant first. Ties go so that digits have mean zero,
// which the noise model assumes.
func decompose(digits []int8, x uint64, baseLog int) {
	bits := baseLog * len(digits)
	base := int64(1) << baseLog
	top := int64(x >> (63 - bits))
	roundedUp := top & 1
	v := (top>>1 + roundedUp) & (1<<bits - 1)
	if v+roundedUp > 1<<(bits-1) {
		v -= 1 << bits
	}
	for level := range digits {
		d := v & (base - 1)
		v >>= baseLog
		// Carry when d is over half, or at half with the next digit in the
		// upper half of its range.
		carry := (base/2 - d - v>>(baseLog-1)&1) >> 63 & 1
		digits[level] = int8(d - carry*base)
		v += carry
	}
}
