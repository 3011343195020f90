package cpu

import (
	"slices"
	"time"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
)

// A layout holds a key as package scheme expands it, piece after piece.
type layout struct {
	shape scheme.Shape
	cores int
}

func (l layout) Shape() scheme.Shape { return l.shape }
func (l layout) Width() int          { return l.cores }

// keyRate is the bytes of key that one core gets through in a microsecond, in
// portable Go on x86-64. It is from a multi-bit rotation; the workers of a group
// are alike, so only its order of magnitude matters.
const keyRate = 4000

func (l layout) Cost(count int) time.Duration {
	pieces, bytes := l.shape.Pieces()
	return time.Duration(ceilDiv(count, l.cores)*pieces) * time.Duration(bytes) * time.Microsecond / keyRate
}

func (l layout) Scratch(count int) int {
	return min(count, l.cores) * min(ceilDiv(count, l.cores), maxBatch) * l.scratchBytes()
}

// scratchBytes is what one lookup needs: a block, or an accumulator.
func (l layout) scratchBytes() int {
	switch {
	case l.shape.Kind == scheme.Switches:
		return scheme.BlockBytes
	case l.shape.Limbs == 2:
		return device.SizeOf[scheme.Squash]()
	case l.shape.GroupBits == 1:
		return device.SizeOf[scheme.Classic]()
	}
	return device.SizeOf[scheme.MultiBit]()
}

func (l layout) KeyPieces() []int {
	pieces, bytes := l.shape.Pieces()
	return slices.Repeat([]int{bytes}, pieces)
}

func (l layout) FillKey(dst []byte, key *scheme.Key, piece int) error {
	if l.shape.Kind == scheme.Switches {
		return key.ExpandSlab(device.View[uint32](dst), piece)
	}
	return key.ExpandPiece(device.View[float64](dst), piece)
}

// key returns the key at the start of a span.
func (l layout) key(s device.Span) []byte {
	pieces, bytes := l.shape.Pieces()
	return view[byte](s)[:pieces*bytes]
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
