package scheme

// SlabRows is the number of rows in one piece of a keyswitch key.
const SlabRows = 64

// ExpandSlab sets dst to a piece of a keyswitch key: rows of SmallWords words,
// rounded to their top 32 bits. The rounding adds under 2⁻¹⁴ of the key's own
// noise variance.
func (k *Key) ExpandSlab(dst []uint32, slab int) error {
	s := k.Shape
	bodies, wide := make([]uint64, SlabRows*s.BodyWords()), make([]uint64, s.SmallWords)
	if err := k.Bodies.Read(bodies, slab*len(bodies)); err != nil {
		return err
	}
	for i := range SlabRows {
		k.Masks.Row(wide[:s.Dimension], slab*SlabRows+i)
		copy(wide[s.Dimension:], bodies[i*s.BodyWords():][:s.BodyWords()])
		for j, x := range wide {
			dst[i*s.SmallWords+j] = round32(x)
		}
	}
	return nil
}

// SwitchKeys switches each block of src to the small key, modulo 2³²: the result
// is (0, b) - Σ digit·row. key holds every slab, and the blocks share one pass
// over it. The arithmetic is exact, so its order is free.
func SwitchKeys(s Shape, dst []uint32, src []uint64, key []uint32) {
	width, count := s.SmallWords, len(src)/BlockWords
	clear(dst[:count*width])
	for c := range count {
		dst[c*width+s.Dimension] = round32(src[c*BlockWords+N])
	}
	var buffer [32]int8
	digits := buffer[:s.Gadget.Levels]
	for i := range N {
		for c := range count {
			decompose(digits, src[c*BlockWords+i], s.Gadget.BaseLog)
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
