package cpu

import (
	"slices"
	"time"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/params"
)

// A layout holds a key as the rows of the keyswitch key, then the steps of the
// bootstrap key, both as package scheme expands them.
type layout struct {
	set   params.Set
	cores int
}

// stepTime is one step of a rotation in portable Go, on one x86-64 core.
const stepTime = 350 * time.Microsecond

func (l layout) Params() params.Set { return l.set }
func (l layout) Width() int         { return l.cores }

func (l layout) Cost(count int) time.Duration {
	return time.Duration(ceilDiv(count, l.cores)*scheme.Steps(l.set)) * stepTime
}

func (l layout) Scratch(count int) int {
	return min(count, l.cores) * min(ceilDiv(count, l.cores), maxBatch) * scratchBytes
}

// pieceRows is a multiple of 4, which aligns a piece: a row is a multiple of 64
// bytes.
func (l layout) pieceRows() int { return device.MaxKeyPiece / device.SmallBytes(l) &^ 3 }

func (l layout) KeyPieces() []int {
	var pieces []int
	for rows := scheme.KeyswitchRows(l.set); rows > 0; rows -= l.pieceRows() {
		pieces = append(pieces, min(rows, l.pieceRows())*device.SmallBytes(l))
	}
	return append(pieces, slices.Repeat([]int{device.SizeOf[scheme.KeyStep]()}, scheme.Steps(l.set))...)
}

func (l layout) FillKey(dst []byte, key *scheme.ServerKey, piece int) {
	if step := piece - ceilDiv(scheme.KeyswitchRows(l.set), l.pieceRows()); step >= 0 {
		key.ExpandStep(&device.View[scheme.KeyStep](dst)[0], step)
		return
	}
	key.ExpandKeyswitch(device.View[uint32](dst), piece*l.pieceRows())
}

// split returns the two parts of a key.
func (l layout) split(key device.Span) ([]uint32, []scheme.KeyStep) {
	data, n := view[byte](key), scheme.KeyswitchRows(l.set)*device.SmallBytes(l)
	return device.View[uint32](data[:n]), device.View[scheme.KeyStep](data[n:])[:scheme.Steps(l.set)]
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
