package eval

import (
	"crypto/sha3"
	"encoding/binary"
	"slices"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/value"
)

// saltZeros public zeros, each one of over 2²² under a secure set, make a salt
// that no other row has.
const saltZeros = 7

// A repair makes the encrypted input blocks of a row independent, as the plan
// takes them to be. The nil repair does nothing.
//
// Blocks whose masks are equal up to sign share their noise, and so would the
// results of lookups on them. Each after the first gets a public encryption of
// zero of its own, which gives it a new mask, and then a lookup, which gives it
// new noise. A trivial block has no noise, but lookups on two of them would be
// copies, so it gets the zero alone.
//
// Every zero includes a salt that a hash of the whole row selects. A repaired
// block therefore differs from one that an earlier row repaired and this row
// takes as an input. All of it depends on the row alone, so bytes stay repeatable.
type repair struct {
	key     *scheme.ServerKey
	blocks  []int // that get a zero, in order
	copies  []int // those of them that get a lookup
	salt    []uint64
	nextOwn int // the number of the next block's own zero
}

// findRepair returns the repair that row needs. Masks are told apart by their
// first words: a false match costs a lookup, and changes no result.
func findRepair(key *scheme.ServerKey, p *Program, row []*value.Value) *repair {
	if len(p.Outputs) == 0 {
		return nil
	}
	heads := make([]uint64, 0, len(p.Plan.Inputs))
	for i, v := range row {
		switch {
		case p.Inputs[i].Clear:
		case v.Blocks() != nil:
			heads = v.Blocks().AppendHeads(heads)
		default:
			heads = append(heads, make([]uint64, v.Type().Blocks())...)
		}
	}
	for i, h := range heads {
		heads[i] = min(h, -h)
	}
	sorted := slices.Clone(heads)
	slices.Sort(sorted)
	if len(heads) == 0 || sorted[0] != 0 && len(slices.Compact(sorted)) == len(heads) {
		return nil
	}

	r := &repair{key: key}
	r.drawSalt(heads)
	seen, slot := make(map[uint64]bool, len(heads)), 0
	for i, v := range row {
		for k := 0; k < v.Type().Blocks() && !p.Inputs[i].Clear; k++ {
			switch h := heads[0]; {
			case h == 0 && trivial(v, k):
				r.blocks = append(r.blocks, slot+k)
			case seen[h]:
				r.blocks, r.copies = append(r.blocks, slot+k), append(r.copies, slot+k)
			default:
				seen[h] = true
			}
			heads = heads[1:]
		}
		slot += v.Type().Blocks()
	}
	return r
}

// trivial reports whether block k of v has no mask.
func trivial(v *value.Value, k int) bool {
	return v.Blocks() == nil || slices.Max(v.Blocks().Words()[k*scheme.BlockWords:][:scheme.N]) == 0
}

func (r *repair) drawSalt(heads []uint64) {
	message := []byte("radixlut repair v1")
	for _, h := range heads {
		message = binary.LittleEndian.AppendUint64(message, h)
	}
	draws := sha3.SumSHAKE256(message, 8*(saltZeros+1))
	draw := func(i int) int { return int(binary.LittleEndian.Uint64(draws[8*i:]) % uint64(r.key.Zeros())) }

	r.salt, r.nextOwn = make([]uint64, scheme.BlockWords), draw(saltZeros)
	var zero [scheme.BlockWords]uint64
	for i := range saltZeros {
		r.key.Zero(zero[:], draw(i))
		scheme.MulAdd(r.salt, zero[:], 1, 0)
	}
}

// addZeros repairs the masks of the next blocks of the row, which start at
// block first.
func (r *repair) addZeros(words []uint64, first int) {
	if r == nil {
		return
	}
	var zero [scheme.BlockWords]uint64
	for ; len(r.blocks) > 0 && r.blocks[0] < first+len(words)/scheme.BlockWords; r.blocks = r.blocks[1:] {
		block := words[(r.blocks[0]-first)*scheme.BlockWords:]
		r.key.Zero(zero[:], r.nextOwn)
		r.nextOwn = (r.nextOwn + 1) % r.key.Zeros()
		scheme.MulAdd(block, zero[:], 1, 0)
		scheme.MulAdd(block, r.salt, 1, 0)
	}
}

// identity covers only the values of a clean block, since a table with smaller
// entries leaves less noise.
var identity = []scheme.Table{{0, scheme.Encode(1), scheme.Encode(2), scheme.Encode(3)}}

// refresh returns the wave that renews the noise of the copies in place, or nil
// if there are none.
func (r *repair) refresh() *device.Wave {
	if r == nil || len(r.copies) == 0 {
		return nil
	}
	w := &device.Wave{Tables: identity}
	for i, slot := range r.copies {
		w.Sums = append(w.Sums, device.Sum{First: uint32(i), Count: 1})
		w.Terms = append(w.Terms, device.Term{Slot: uint32(slot), Coeff: 1})
		w.Rotations = append(w.Rotations, device.Rotation{First: uint32(i), Count: 1})
		w.Outputs = append(w.Outputs, device.Output{Slot: uint32(slot)})
	}
	return w
}
