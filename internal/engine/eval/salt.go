package eval

import (
	"crypto/sha256"
	"crypto/sha3"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/radixlut/radixlut/internal/compile/arith"
	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/engine/transfer"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/value"
	"github.com/radixlut/radixlut/internal/wave"
)

// A rowSalt is a public encryption of zero for each block of a row, which a hash of the
// row's masks selects. The host adds them as it uploads the blocks.
//
// A plan takes lookups on different combinations for independent. But inputs may be results
// of earlier calls: two combinations of them can be one ciphertext, since results share
// terms, and an input can be the output of a lookup that the plan repeats. The salt gives
// each combination a mask that no other has, in this row or in an earlier one.
type rowSalt struct {
	runs []func() (mask, bodies []uint64) // of [scheme.ZeroRun] zeros each
}

// rowZeros is how many of the key's zeros make each of a row's. A secure set then has
// over 2⁶⁰ salts.
const rowZeros = 3

func (e *Engine) saltOf(row []*value.Value) *rowSalt {
	const run = scheme.ZeroRun
	seed := sync.OnceValue(func() [32]byte {
		var heads []uint64
		for _, v := range row {
			if v.Blocks() != nil {
				heads = v.Blocks().AppendHeads(heads)
			}
		}
		message, _ := binary.Append([]byte("radixlut row salt v1"), binary.LittleEndian, heads) // they have a fixed size
		return sha256.Sum256(message)
	})
	salt, blocks := new(rowSalt), blocksIn(row)
	for from := 0; from < blocks; from += run {
		salt.runs = append(salt.runs, sync.OnceValues(func() (mask, bodies []uint64) {
			hash := seed()
			return drawZeros(e.key, binary.LittleEndian.AppendUint64(hash[:], uint64(from)), rowZeros, min(run, blocks-from))
		}))
	}
	return salt
}

// drawZeros returns count encryptions of zero, each the sum of n of the key's, which message
// selects. The mask of number i is the one returned, times Xⁱ.
func drawZeros(key *scheme.ServerKey, message []byte, n, count int) (mask, bodies []uint64) {
	draws := make([]uint64, n)
	_, _ = binary.Decode(sha3.SumSHAKE256(message, 8*n), binary.LittleEndian, draws) // the sizes agree
	return key.SumZeros(draws, count)
}

// saltedBlocks is a list of blocks plus the zeros of a salt, from number zero on.
type saltedBlocks struct {
	transfer.BlockList
	salt *rowSalt
	zero int
}

func (s saltedBlocks) CopyTo(dst []uint64, first int) int {
	n := s.BlockList.CopyTo(dst, first)
	for i := range n {
		zero, block := s.zero+first+i, dst[i*scheme.BlockWords:][:scheme.BlockWords]
		mask, bodies := s.salt.runs[zero/scheme.ZeroRun]()
		scheme.MulAdd(block, mask, 1, zero%scheme.ZeroRun)
		block[scheme.N] += bodies[zero%scheme.ZeroRun]
	}
	return n
}

// passOnUnsalted has t upload once more, as they are, the values that have any of the given
// slots. It returns terms with those slots moved there. A result that kept its salt would
// be a copy of the input, and a later row that took both would not see it.
func (t *task) passOnUnsalted(row []*value.Value, slots []int, terms []wave.Term) []wave.Term {
	moved, first := make(map[uint32]uint32, len(slots)), 0
	for i, v := range row {
		end := first + v.Type().Blocks()
		n, _ := slices.BinarySearch(slots, end)
		if n > 0 && v.Blocks() != nil {
			again := t.reserve(scheme.BlockBytes, end-first)
			t.uploads = append(t.uploads, uploadOf(row[i:i+1], again.slot, nil, 0))
			for _, slot := range slots[:n] {
				moved[uint32(slot)] = uint32(again.slot + slot - first)
			}
		}
		slots, first = slots[n:], end
	}
	terms = slices.Clone(terms)
	for i := range terms {
		if slot, ok := moved[terms[i].Slot]; ok {
			terms[i].Slot = slot
		}
	}
	return terms
}

// saltPiece adds a public encryption of zero to sum i, for each encrypted input block of a
// piece of a graph. The zeros depend on the number of the piece alone.
//
// A plan knows which of its own lookups may be correlated: those whose inputs have the
// same mask. It cannot know that another piece looks up the same blocks, and a third
// would take the results of both for independent. With zeros of its own, no piece looks up
// a mask that another does, so the noise bound holds across the graph as in one program.
//
// The upload sets the constants of mix, as in [Engine.rerandomize].
func (e *Engine) saltPiece(t *task, p *arith.Program, sums [][]wave.Term, mix *wave.Wave) {
	const run = scheme.ZeroRun
	masks := t.reserve(scheme.BlockBytes, device.CeilDiv(len(sums), run))
	for i, in := range p.Plan.Inputs {
		if !in.Clear {
			sums[i] = append(sums[i], wave.Term{Slot: uint32(masks.slot + i/run), Coeff: 1, Turn: uint32(i % run)})
		}
	}
	t.upload(masks, 1, func(dst []byte, first int) error {
		fillMasks(dst, func(n int) []uint64 {
			from := (first + n) * run
			message := binary.LittleEndian.AppendUint64([]byte("radixlut salt v1"), uint64(p.Salt)<<32|uint64(from))
			mask, bodies := drawZeros(e.key, message, saltZeros, min(run, len(sums)-from))
			for i, body := range bodies {
				if !p.Plan.Inputs[from+i].Clear {
					mix.Sums[from+i].Constant = body
				}
			}
			return mask
		})
		return nil
	})
}
