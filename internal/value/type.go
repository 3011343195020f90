// Package value is the representation of the types and values of package radix,
// for the packages that read, write and compute them.
package value

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/tfhe"
)

// ErrType reports a type that does not exist, or is not the one needed.
var ErrType = errors.New("wrong type")

// A Type is a width in bits, times [Bit], plus one of the kinds. It can hold a
// width that no type has, so that an error can name it.
type Type int32

// The kinds of type, and the unit of a width.
const (
	Unsigned Type = 1 + iota
	Signed
	Boolean
	Bit

	// Bool is one block that holds 0 or 1.
	Bool = Boolean + Bit
)

const (
	// MaxBits is the width of the widest integers.
	MaxBits = 2048
	// BlockBits is the number of bits in a clean block.
	BlockBits = 2
)

// Integer returns the integer type of a width, which it does not check.
func Integer(bits int, signed bool) Type {
	t := Type(min(max(bits, -1<<28), 1<<28)) * Bit
	if signed {
		return t + Signed
	}
	return t + Unsigned
}

// ParseType is the inverse of [Type.String].
func ParseType(name string) (Type, error) {
	if name == "bool" {
		return Bool, nil
	}
	if name != "" {
		bits, err := strconv.Atoi(name[1:])
		if t := Integer(bits, name[0] == 'i'); err == nil && t.String() == name {
			return t, t.Validate()
		}
	}
	return 0, noSuchType(strconv.Quote(name))
}

func noSuchType(name string) error {
	return fmt.Errorf("%w: %s is not bool, or uN or iN for an even N from 2 to %d", ErrType, name, MaxBits)
}

func (t Type) kind() Type { return t & (Bit - 1) }

// Bits returns the width of t, which is 1 for Bool.
func (t Type) Bits() int { return int((t - t.kind()) / Bit) }

// Signed reports whether t is a two's complement integer.
func (t Type) Signed() bool { return t.kind() == Signed }

// Blocks returns the number of blocks in a value of type t.
func (t Type) Blocks() int { return (t.Bits() + BlockBits - 1) / BlockBits }

// Degree returns the largest value in a block of type t.
func (t Type) Degree() int {
	if t == Bool {
		return 1
	}
	return scheme.MessageModulus - 1
}

func (t Type) String() string {
	switch {
	case t == Bool:
		return "bool"
	case t.kind() == Unsigned:
		return "u" + strconv.Itoa(t.Bits())
	case t.kind() == Signed:
		return "i" + strconv.Itoa(t.Bits())
	}
	return "<no type>"
}

// Validate returns [ErrType] unless t exists.
func (t Type) Validate() error {
	integer := t.kind() == Unsigned || t.kind() == Signed
	if bits := t.Bits(); t == Bool || integer && bits > 0 && bits <= MaxBits && bits%BlockBits == 0 {
		return nil
	}
	return noSuchType(t.String())
}

// Digits returns the blocks of n in the clear, the least significant first. It
// is an error if t does not exist or cannot hold n.
func (t Type) Digits(n *big.Int) ([]uint8, error) {
	if err := t.Validate(); err != nil {
		return nil, err
	}
	if n == nil {
		return nil, errors.New("the number is nil")
	}
	if !t.holds(n) {
		if n.BitLen() > 128 {
			return nil, fmt.Errorf("%w: a number of %d bits does not fit %v", tfhe.ErrRange, n.BitLen(), t)
		}
		return nil, fmt.Errorf("%w: %v does not fit %v", tfhe.ErrRange, n, t)
	}
	digits := make([]uint8, t.Blocks())
	for i := range digits {
		digits[i] = uint8(n.Bit(BlockBits*i) | n.Bit(BlockBits*i+1)<<1)
	}
	return digits, nil
}

func (t Type) holds(n *big.Int) bool {
	switch {
	case !t.Signed():
		return n.Sign() >= 0 && n.BitLen() <= t.Bits()
	case n.Sign() < 0:
		n = new(big.Int).Not(n)
	}
	return n.BitLen() < t.Bits()
}

// Number is the inverse of [Type.Digits]. A digit that is too large is an error,
// since no operation leaves one.
func (t Type) Number(digits []uint8) (*big.Int, error) {
	const perByte = 8 / BlockBits
	bytes, excess := make([]byte, (len(digits)+perByte-1)/perByte), uint8(0)
	for i, d := range digits {
		bytes[len(bytes)-1-i/perByte] |= d << (i % perByte * BlockBits)
		excess |= d &^ uint8(t.Degree())
	}
	if excess != 0 {
		return nil, fmt.Errorf("%w: the blocks do not hold a %v, so they are damaged or under another key", tfhe.ErrRange, t)
	}
	n := new(big.Int).SetBytes(bytes)
	if t.Signed() {
		sign := big.NewInt(int64(n.Bit(t.Bits() - 1)))
		n.Sub(n, sign.Lsh(sign, uint(t.Bits())))
	}
	return n, nil
}
