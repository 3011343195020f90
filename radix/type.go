package radix

import "github.com/radixlut/radixlut/internal/value"

// A Type is bool, or a signed or unsigned integer of any even width from 2 to
// 2048 bits. Types are comparable with ==. Their numeric values mean nothing.
type Type value.Type

// The common types. [Uint] and [Int] give the others.
const (
	Bool = Type(value.Bool)

	U8   = Type(value.Unsigned + 8*value.Bit)
	U16  = Type(value.Unsigned + 16*value.Bit)
	U32  = Type(value.Unsigned + 32*value.Bit)
	U64  = Type(value.Unsigned + 64*value.Bit)
	U128 = Type(value.Unsigned + 128*value.Bit)
	U256 = Type(value.Unsigned + 256*value.Bit)

	I8   = Type(value.Signed + 8*value.Bit)
	I16  = Type(value.Signed + 16*value.Bit)
	I32  = Type(value.Signed + 32*value.Bit)
	I64  = Type(value.Signed + 64*value.Bit)
	I128 = Type(value.Signed + 128*value.Bit)
	I256 = Type(value.Signed + 256*value.Bit)
)

// Uint returns the unsigned type of the given width. If there is none, whatever
// is given the result returns [ErrType].
func Uint(bits int) Type { return Type(value.Integer(bits, false)) }

// Int is [Uint] for two's complement integers.
func Int(bits int) Type { return Type(value.Integer(bits, true)) }

// ParseType returns the type with a name such as "bool", "u64" or "i10".
func ParseType(name string) (Type, error) {
	t, err := value.ParseType(name)
	if err != nil {
		return 0, err
	}
	return Type(t), nil
}

func (t Type) core() value.Type { return value.Type(t) }

// Bits returns the width of t, which is 1 for [Bool].
func (t Type) Bits() int { return t.core().Bits() }

// Signed reports whether t is a two's complement integer.
func (t Type) Signed() bool { return t.core().Signed() }

// String returns the name that [ParseType] reads.
func (t Type) String() string { return t.core().String() }
