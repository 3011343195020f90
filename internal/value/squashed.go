package value

import "github.com/radixlut/radixlut/internal/scheme"

// A Squashed is an immutable value on the 128-bit torus, which can only be
// decrypted. Pair j holds block 2j + 4·block 2j+1, and an odd last block goes alone.
type Squashed struct {
	owner scheme.Owner
	typ   Type
	words []uint64
}

// Pairs returns the number of ciphertexts in a [Squashed] of type t.
func (t Type) Pairs() int { return (t.Blocks() + 1) / 2 }

// NewSquashed takes ownership of words, which has [scheme.SquashedWords] for each
// of [Type.Pairs].
func NewSquashed(owner scheme.Owner, t Type, words []uint64) *Squashed {
	return &Squashed{owner, t, words}
}

// Owner returns the key set of s.
func (s *Squashed) Owner() scheme.Owner { return s.owner }

// Type returns the type of s.
func (s *Squashed) Type() Type { return s.typ }

// Words returns the pairs end to end, read-only.
func (s *Squashed) Words() []uint64 { return s.words }

// Value returns s as package radix hands it out.
func (s *Squashed) Value() *Value { return &Value{typ: s.typ, owner: s.owner, squashed: s} }
