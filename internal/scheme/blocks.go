package scheme

import "github.com/radixlut/radixlut/internal/scheme/simd"

// Blocks is an immutable list of LWE ciphertexts under the big key. Fresh ones
// also have a seeded form: the seed of their masks, and their bodies.
type Blocks struct {
	words  []uint64 // nil if only the seeded form is held
	seed   Seed
	bodies []uint64 // nil if there is no seeded form
}

// NewBlocks takes ownership of words, a whole number of blocks.
func NewBlocks(words []uint64) *Blocks { return &Blocks{words: words} }

// NewSeededBlocks takes ownership of bodies. Masks are expanded at each use,
// and never kept.
func NewSeededBlocks(seed Seed, bodies []uint64) *Blocks { return &Blocks{seed: seed, bodies: bodies} }

// Len returns the number of blocks.
func (b *Blocks) Len() int { return max(len(b.words)/BlockWords, len(b.bodies)) }

// Seeded returns the seeded form, read-only, if b has one.
func (b *Blocks) Seeded() (seed Seed, bodies []uint64, ok bool) {
	return b.seed, b.bodies, b.bodies != nil
}

// Words returns the blocks end to end, read-only.
func (b *Blocks) Words() []uint64 {
	if b.words != nil {
		return b.words
	}
	words := make([]uint64, b.Len()*BlockWords)
	b.CopyTo(words, 0)
	return words
}

// CopyTo writes the blocks from first on, end to end, to dst, which has room for
// a whole number of them. It returns how many fitted.
func (b *Blocks) CopyTo(dst []uint64, first int) int {
	if b.words != nil {
		return copy(dst, b.words[first*BlockWords:]) / BlockWords
	}
	n := min(len(dst)/BlockWords, len(b.bodies)-first)
	for i, body := range b.bodies[first:][:n] {
		block := dst[i*BlockWords:][:BlockWords]
		b.seed.Row(block[:N], first+i)
		block[N] = body
	}
	return n
}

// AppendHeads appends the first mask word of each block to dst. That tells
// masks apart without expanding them.
func (b *Blocks) AppendHeads(dst []uint64) []uint64 {
	if b.words != nil {
		for i := 0; i < len(b.words); i += BlockWords {
			dst = append(dst, b.words[i])
		}
		return dst
	}
	for i := range b.bodies {
		dst = append(dst, 0)
		b.seed.Row(dst[len(dst)-1:], i)
	}
	return dst
}

// MulAdd adds coeff·src to the block dst, with the mask of src first multiplied
// by X^turn. A turn, below N, expands a slot of a [CompactList].
func MulAdd(dst, src []uint64, coeff int64, turn int) {
	l, c := simd.Active(), uint64(coeff)
	l.MulAdd(dst[turn:], src[:N-turn], c)
	l.MulAdd(dst, src[N-turn:N], -c)
	dst[N] += c * src[N]
}
