package device

import "github.com/radixlut/radixlut/internal/scheme"

// The records below are the index arrays of a wave. Devices read them as they
// lie in memory, so their layout is part of the contract, and
// kernels/wave.cuh mirrors it.

// A Term is one block of a linear combination.
type Term struct {
	Slot  uint32 // the block's position in its buffer
	Coeff int32
	Turn  uint32 // below scheme.N: the mask is first multiplied by X^Turn
}

// A Sum is the linear combination of Count terms, from First on, with Constant
// added to its body. With no terms it is a trivial block.
type Sum struct {
	First, Count uint32
	Constant     uint64
}

// A Rotation is the blind rotation of one table, and has Count outputs, from
// First on.
type Rotation struct {
	Table        uint32
	First, Count uint32
}

// An Output is a block extracted from a rotation: for an input m it holds entry
// m+Box of the table, plus Offset.
type Output struct {
	Slot   uint32
	Box    uint32 // below scheme.Boxes
	Offset uint64
}

// A Wave is a set of independent lookups, in host memory. Lookup i reads
// Sums[i] and runs Rotations[i].
//
// Every sum is read before any output is written, so a wave may overwrite its
// own inputs. No two outputs share a slot.
type Wave struct {
	Sums      []Sum
	Terms     []Term
	Rotations []Rotation
	Outputs   []Output
	Tables    []scheme.Table
}

// Combine is a launch that sets block Slots[i] of Dst to sum i over the blocks
// of Src. Dst may be Src if no block that it writes is also read.
type Combine struct {
	Count    int
	Dst, Src Span // blocks of scheme.BlockWords 64-bit words
	Sums     Span // Count of Sum
	Terms    Span // Term
	Slots    Span // Count of uint32
}

// Keyswitch is a launch that forms Count sums over the blocks of Src, and
// switches each to the key that the shape names.
type Keyswitch struct {
	Count   int
	Layout  Layout
	Key     Span // a whole key, in Layout
	Dst     Span // Count ciphertexts of the shape's SmallWords 32-bit words
	Src     Span // blocks
	Sums    Span // Count of Sum
	Terms   Span // Term
	Scratch Span // Layout.Scratch(Count) bytes or more
}

// Bootstrap is a launch that rotates a table by each of Count keyswitched
// ciphertexts, and extracts the outputs into the blocks of Dst.
type Bootstrap struct {
	Count     int
	Layout    Layout
	Key       Span
	Dst       Span // blocks of the shape's BlockWords 64-bit words
	Src       Span // small ciphertexts, as Keyswitch writes them
	Rotations Span // Count of Rotation
	Outputs   Span // Output
	Tables    Span // scheme.Table
	Scratch   Span // Layout.Scratch(Count) bytes or more; may be the keyswitch's
}
