package scheme

import (
	"fmt"
	"io"

	"github.com/radixlut/radixlut/params"
)

// A ClientKey holds the secrets of a key set. All of them, and every server
// key, derive from one seed.
type ClientKey struct {
	owner    Owner
	forTests bool
	secret   func() *secrets // fmt can follow a pointer, but cannot look into a func
}

type secrets struct {
	seed       Seed
	small, big []uint64 // one bit to a word
}

// NewClientKey derives a client key from a secret seed. forTests records that
// someone chose the seed, and changes nothing else.
func NewClientKey(set params.Set, seed Seed, forTests bool) *ClientKey {
	s := &secrets{seed: seed, small: make([]uint64, set.Values().LWEDimension), big: make([]uint64, N)}
	newStream(seed.Derive(set, "small key", "secret")).bits(s.small)
	newStream(seed.Derive(set, "big key", "secret")).bits(s.big)
	id := seed.Derive(set, "key set", "identifier")
	return &ClientKey{owner: Owner{set, KeyID(id[:])}, forTests: forTests, secret: func() *secrets { return s }}
}

// Owner returns the parameter set and the identifier of k.
func (k *ClientKey) Owner() Owner { return k.owner }

// ForTests reports whether k came from a chosen seed.
func (k *ClientKey) ForTests() bool { return k.forTests }

// Seed returns the secret that [NewClientKey] rebuilds k from.
func (k *ClientKey) Seed() Seed { return k.secret().seed }

// Format prints the identifier whatever the verb, so that logs get no secret.
func (k *ClientKey) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, "client key "+k.owner.ID.String())
}

// Encrypt returns one block for each value, with a mask seed and noise fresh
// from the operating system.
func (k *ClientKey) Encrypt(values []uint8) *Blocks {
	return k.encrypt(values, NewSeed(), NewSeed())
}

// EncryptRepeatably is for test vectors alone. Two calls with one seed share
// their masks, which gives away the difference of their values.
func (k *ClientKey) EncryptRepeatably(values []uint8, seed Seed) *Blocks {
	set := k.owner.Params
	return k.encrypt(values, seed.Derive(set, "test vector", "mask"), seed.Derive(set, "test vector", "noise"))
}

func (k *ClientKey) encrypt(values []uint8, maskSeed, noiseSeed Seed) *Blocks {
	b := &Blocks{words: make([]uint64, len(values)*BlockWords), seed: maskSeed, bodies: make([]uint64, len(values))}
	newStream(noiseSeed).noise(b.bodies, 0, k.owner.Params.Values().GLWENoiseLog)
	masks := newStream(maskSeed)
	for i, m := range values {
		block := b.words[i*BlockWords:][:BlockWords]
		masks.row(block[:N], i)
		b.bodies[i] += dot(block, k.secret().big) + Encode(int(m))
		block[N] = b.bodies[i]
	}
	return b
}

// Phase returns the encoded value of a block plus its noise. Phases reveal the
// key, and must never leave the key holder.
func (k *ClientKey) Phase(block []uint64) uint64 { return block[N] - dot(block, k.secret().big) }

// Decrypt returns the value of each block, in [0, 2·Boxes).
func (k *ClientKey) Decrypt(b *Blocks) []uint8 {
	values, words := make([]uint8, b.Len()), b.Words()
	for i := range values {
		values[i] = uint8(Decode(k.Phase(words[i*BlockWords:])))
	}
	return values
}

// SmallPhase is [ClientKey.Phase] for a keyswitched ciphertext.
func (k *ClientKey) SmallPhase(small []uint32) uint64 {
	phase := small[len(k.secret().small)]
	for i, s := range k.secret().small {
		phase -= small[i] * uint32(s)
	}
	return uint64(phase) << 32
}

// SwitchedPhase is the phase that a blind rotation sees in a keyswitched
// ciphertext, after the modulus switch. It is taken at the middle of its step,
// so that its error has mean zero when the boxes are centred.
func (k *ClientKey) SwitchedPhase(small []uint32) uint64 {
	n := len(k.secret().small)
	turn := uint64(switchBody(small[n]))
	for step := range n / GroupBits {
		for subset, degree := range switchGroup(small, step) {
			turn -= uint64(degree) * k.selects(step, subset)
		}
	}
	return (2*turn + 1) * (1 << 64 / (4 * N))
}

// selects returns 1 if the key bits of a step spell subset, first bit highest,
// and 0 otherwise.
func (k *ClientKey) selects(step, subset int) uint64 {
	match := uint64(1)
	for i, s := range k.secret().small[step*GroupBits:][:GroupBits] {
		match &= 1 ^ s ^ uint64(subset>>(GroupBits-1-i))
	}
	return match
}
