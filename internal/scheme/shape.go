package scheme

import (
	"errors"
	"fmt"

	"github.com/radixlut/radixlut/params"
)

// A Part is one list of ciphertexts that a client key publishes. A server key
// has the first two, and the others on request.
type Part int

const (
	// Keyswitch takes blocks from the big key to the small one.
	Keyswitch Part = iota
	// Bootstrap rotates by a ciphertext under the small key, into the big one.
	Bootstrap
	// Casting takes blocks from the public key's secret to the small key.
	Casting
	// Packing takes blocks from the big key into a GLWE under the packing key.
	Packing
	// Unpacking rotates by a ciphertext under the packing key, into the big one.
	Unpacking
	// Random rotates by the key of the pseudo-random function, into the big one.
	Random
	// Squashing rotates by a ciphertext under the small key, modulo 2¹²⁸.
	Squashing
	// Public is the compact public key that others encrypt with.
	Public
	// Rerandomizing is a compact public key of the big key.
	Rerandomizing

	// Parts is the number of parts.
	Parts
)

// String returns a name that seeds derive from, so it can never change.
func (p Part) String() string {
	return [Parts]string{"keyswitch", "bootstrap", "casting", "packing", "unpacking", "random", "squashing", "public", "rerandomizing"}[p] + " key"
}

// A Secret is one of the binary keys in a client key.
type Secret int

// The secrets of a client key.
const (
	SmallSecret Secret = iota
	BigSecret
	PublicSecret
	PackingSecret
	RandomSecret
	SquashingSecret

	Secrets // their number
)

// String returns a name that seeds derive from, so it can never change.
func (s Secret) String() string {
	return [Secrets]string{"small", "big", "public", "packing", "random", "squashing"}[s] + " key"
}

// Len returns the number of bits of s in a set.
func (s Secret) Len(set params.Set) int {
	v := set.Values()
	return [Secrets]int{
		v.LWEDimension, N, N, v.Packing.GLWEDimension * v.Packing.PolynomialSize,
		v.LWEDimension, v.Squashing.GLWEDimension * N,
	}[s]
}

// A Kind is the way in which a part is used.
type Kind int

const (
	// Switches is a keyswitch key: a row for each bit of a secret of length N and
	// each level, the least significant level first.
	Switches Kind = iota
	// Rotates is a bootstrap key: for each step and subset, a GGSW ciphertext,
	// which has a row for each level, in that order, and each polynomial.
	Rotates
	// Encrypts is a compact public key, of one row.
	Encrypts
)

// A Shape is all that a device or a file must know of one part in one set.
// Shapes are comparable.
type Shape struct {
	Params params.Set
	Part   Part
	Kind   Kind

	// Each row is a GLWE ciphertext under To, with polynomials of RingSize
	// coefficients, each of Limbs words, low word first. RingSize is 1 for LWE.
	From, To        Secret
	RingSize, Limbs int
	Gadget          params.Gadget
	Noise           params.Distribution

	// A small ciphertext is what a keyswitch gives, and a rotation takes: a mask
	// of Dimension 32-bit words, its body, and zeros up to SmallWords.
	Dimension, SmallWords int

	// GroupBits is the number of key bits that a step of a rotation consumes.
	GroupBits int
}

// A Method is the arithmetic that a device does with a key.
type Method int

// The methods of the parts that a device holds.
const (
	BySwitching Method = iota
	ByMultiBit
	ByClassic
	BySquashing // of either group size
)

// Method returns that of a part that switches or rotates.
func (s Shape) Method() Method {
	switch {
	case s.Kind == Switches:
		return BySwitching
	case s.Limbs == 2:
		return BySquashing
	case s.GroupBits == 1:
		return ByClassic
	}
	return ByMultiBit
}

// ErrNoPart reports a key that was made without a part that is now needed.
var ErrNoPart = errors.New("missing key")

// ShapeOf returns the shape of a part. It fails if the set does not define it.
func ShapeOf(set params.Set, part Part) (Shape, error) {
	if err := set.Validate(); err != nil {
		return Shape{}, err
	}
	v := set.Values()
	switches := func(from, to Secret, ringSize int, g params.Gadget, noise params.Distribution) Shape {
		return Shape{Kind: Switches, From: from, To: to, RingSize: ringSize, Gadget: g, Noise: noise, Dimension: to.Len(set)}
	}
	rotates := func(from, to Secret, g params.Gadget, noise params.Distribution) Shape {
		return Shape{Kind: Rotates, From: from, To: to, RingSize: N, Gadget: g, Noise: noise, Dimension: from.Len(set), GroupBits: v.GroupingFactor}
	}
	s := [Parts]Shape{
		Keyswitch:     switches(BigSecret, SmallSecret, 1, v.Keyswitch, v.LWENoise),
		Casting:       switches(PublicSecret, SmallSecret, 1, v.Casting, v.LWENoise),
		Packing:       switches(BigSecret, PackingSecret, v.Packing.PolynomialSize, v.Packing.Gadget, v.Packing.Noise),
		Bootstrap:     rotates(SmallSecret, BigSecret, v.Bootstrap, v.GLWENoise),
		Unpacking:     rotates(PackingSecret, BigSecret, v.Bootstrap, v.GLWENoise),
		Random:        rotates(RandomSecret, BigSecret, v.Bootstrap, v.GLWENoise),
		Squashing:     rotates(SmallSecret, SquashingSecret, v.Squashing.Gadget, v.Squashing.Noise),
		Public:        {Kind: Encrypts, From: PublicSecret, To: PublicSecret, RingSize: N, Noise: v.PublicKeyNoise},
		Rerandomizing: {Kind: Encrypts, From: BigSecret, To: BigSecret, RingSize: N, Noise: v.GLWENoise},
	}[part]
	if s.To.Len(set) == 0 {
		return Shape{}, fmt.Errorf("%w: the set %v has no %v", ErrNoPart, set, part)
	}
	s.Params, s.Part, s.Limbs = set, part, 1
	if part == Squashing {
		s.Limbs = 2
	}
	bodies := 1
	if s.Kind == Switches {
		bodies = s.RingSize
	}
	s.SmallWords = (s.Dimension + bodies + 15) &^ 15
	return s, nil
}

// MaskWords returns the length of a row's mask.
func (s Shape) MaskWords() int { return s.To.Len(s.Params) * s.Limbs }

// BodyWords returns the length of a row's body.
func (s Shape) BodyWords() int { return s.RingSize * s.Limbs }

// Rows returns the number of rows.
func (s Shape) Rows() int {
	switch s.Kind {
	case Switches:
		return N * s.Gadget.Levels
	case Rotates:
		return s.Steps() * s.Subsets() * s.ggswRows()
	}
	return 1
}

// Words returns the length of all the bodies, end to end.
func (s Shape) Words() int { return s.Rows() * s.BodyWords() }

// Steps returns the number of steps in a rotation.
func (s Shape) Steps() int { return s.Dimension / s.GroupBits }

// Subsets returns the number of GGSW ciphertexts in a step.
func (s Shape) Subsets() int {
	if s.GroupBits == 1 {
		return 1
	}
	return Subsets
}

// BlockWords returns the length of the LWE ciphertext that a rotation gives.
func (s Shape) BlockWords() int { return s.MaskWords() + s.Limbs }

func (s Shape) polys() int    { return s.To.Len(s.Params)/s.RingSize + 1 }
func (s Shape) ggswRows() int { return s.Gadget.Levels * s.polys() }

// Pieces returns how many pieces a device expands a key in, and the bytes of
// each: slabs of a keyswitch key, steps of a bootstrap key, or the GGSW
// ciphertexts of a squashing key.
func (s Shape) Pieces() (count, bytes int) {
	if s.Kind == Switches {
		return s.Rows() / SlabRows, SlabRows * s.SmallWords * 4
	}
	ggswBytes := s.ggswRows() * s.polys() * s.BodyWords() * 8
	if s.Limbs == 2 {
		return s.Steps() * s.Subsets(), ggswBytes
	}
	return s.Steps(), s.Subsets() * ggswBytes
}
