package eval

import (
	"slices"

	"github.com/radixlut/radixlut/internal/arith"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/value"
)

// A rowReader gives the blocks of a row of values, a stage at a time.
type rowReader struct {
	rest    []*value.Value
	pending []uint64 // what is left of a value that did not fit the last stage
}

// read fills dst, which is whole blocks.
func (r *rowReader) read(dst []uint64) {
	for len(dst) > 0 {
		if len(r.pending) > 0 {
			n := copy(dst, r.pending)
			dst, r.pending = dst[n:], r.pending[n:]
			continue
		}
		v := r.rest[0]
		r.rest = r.rest[1:]
		switch n := v.Type().Blocks() * scheme.BlockWords; {
		case n <= len(dst):
			expand(dst[:n], v)
			dst = dst[n:]
		case v.Blocks() != nil:
			r.pending = v.Blocks().Words()
		default:
			r.pending = make([]uint64, n)
			expand(r.pending, v)
		}
	}
}

// expand sets dst to the blocks of v. Those of a clear value are trivial.
func expand(dst []uint64, v *value.Value) {
	if v.Blocks() != nil {
		v.Blocks().CopyTo(dst)
		return
	}
	clear(dst)
	for i, digit := range v.Digits() {
		dst[i*scheme.BlockWords+scheme.N] = scheme.Encode(int(digit))
	}
}

// A rowWriter makes a row of values from their blocks, a stage at a time. Each
// gets memory of its own, so that keeping one does not keep the others.
type rowWriter struct {
	owner   scheme.Owner
	rest    []arith.Type
	pending []uint64 // the start of the next value
	row     []*value.Value
}

// reserve allocates the next value and touches its pages, for a caller that has
// time to spare before its blocks arrive.
func (w *rowWriter) reserve() {
	const pageWords = 512
	if w.pending == nil {
		words := make([]uint64, w.rest[0].Blocks()*scheme.BlockWords)
		for i := 0; i < len(words); i += pageWords {
			words[i] = 1
		}
		w.pending = words[:0]
	}
}

func (w *rowWriter) write(src []uint64) {
	for len(src) > 0 {
		t := w.rest[0]
		size := t.Blocks() * scheme.BlockWords
		n := min(len(src), size-len(w.pending))
		if n < size {
			// Otherwise append allocates, which unlike Grow clears nothing first.
			w.pending = slices.Grow(w.pending, size-len(w.pending))
		}
		w.pending, src = append(w.pending, src[:n]...), src[n:]
		if len(w.pending) == size {
			w.row = append(w.row, value.New(w.owner, value.TypeOf(t), scheme.NewBlocks(w.pending)))
			w.rest, w.pending = w.rest[1:], nil
		}
	}
}
