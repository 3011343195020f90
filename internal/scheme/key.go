package scheme

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/radixlut/radixlut/internal/scheme/simd"
)

// A Key is the ciphertexts of one [Role], in seeded form. Devices expand it chunk
// by chunk into a layout of their own. It is immutable.
type Key struct {
	Shape  Shape
	Masks  Masks
	Bodies Bodies
}

// Masks gives the masks of a key's rows. A [Seed] does, and so does a [Counter].
type Masks interface {
	// Row sets dst, which is a whole mask, to that of row r.
	Row(dst []uint64, r int)
}

// Bodies gives the bodies of a key's rows, end to end, from memory, from a file
// or from the client key as they are needed. It is safe for concurrent use.
type Bodies interface {
	// Read sets dst, which is a whole number of bodies, to the words from
	// offset on.
	Read(dst []uint64, offset int) error
}

// Words is [Bodies] in memory.
type Words []uint64

func (w Words) Read(dst []uint64, offset int) error {
	copy(dst, w[offset:offset+len(dst)])
	return nil
}

// ReadBodies is [Bodies.Read] on all cores. If progress is not nil it is called,
// from any goroutine, with each number of words done.
func (k *Key) ReadBodies(dst []uint64, offset int, progress func(words int)) error {
	const size = 1 << 14 // a multiple of every body's length
	errs := make([]error, (len(dst)+size-1)/size)
	Parallel(len(errs), func(i int) {
		words := dst[i*size : min((i+1)*size, len(dst))]
		if errs[i] = k.Bodies.Read(words, offset+i*size); errs[i] == nil && progress != nil {
			progress(len(words))
		}
	})
	return cmp.Or(errs...)
}

// Load returns k with its bodies in memory. progress is as for [Key.ReadBodies].
func (k *Key) Load(progress func(words int)) (*Key, error) {
	if _, ok := k.Bodies.(Words); ok {
		return k, nil
	}
	words := make(Words, k.Shape.Words())
	if err := k.ReadBodies(words, 0, progress); err != nil {
		return nil, err
	}
	return &Key{k.Shape, k.Masks, words}, nil
}

// A ServerKey is the public half of a key set. It is immutable.
type ServerKey struct {
	owner    Owner
	forTests bool
	keys     [Roles]*Key
	absent   [Roles]error  // why a key is missing, if there is more to say
	legacy   *Rerandomizer // stands in for the key of [Rerandomizing]
}

// NewServerKey returns a server key of the given keys, which have the owner's
// parameter set and include [Keyswitch] and [Bootstrap].
func NewServerKey(owner Owner, forTests bool, keys ...*Key) *ServerKey {
	return (&ServerKey{owner: owner, forTests: forTests}).With(keys...)
}

// With returns a copy of k that also has the given keys.
func (k *ServerKey) With(keys ...*Key) *ServerKey {
	more := *k
	for _, key := range keys {
		more.keys[key.Shape.Role] = key
	}
	return &more
}

// Without returns a copy of k that lacks a key, for the given reason.
func (k *ServerKey) Without(role Role, reason error) *ServerKey {
	less := *k
	less.keys[role], less.absent[role] = nil, reason
	return &less
}

// Owner returns the parameter set and the identifier of k.
func (k *ServerKey) Owner() Owner { return k.owner }

// ForTests reports whether k came from a chosen seed.
func (k *ServerKey) ForTests() bool { return k.forTests }

// Key returns one key of k, or an [ErrNoPart] that says how to make it.
func (k *ServerKey) Key(role Role) (*Key, error) {
	if k.keys[role] != nil {
		return k.keys[role], nil
	}
	_, part := role.find()
	switch {
	case k.absent[role] != nil:
		return nil, fmt.Errorf("%w: %w", ErrNoPart, k.absent[role])
	case part == 0 || k.owner.Imported():
		return nil, fmt.Errorf("%w: the server key has no %v", ErrNoPart, role)
	}
	if _, err := ShapeOf(k.owner.Params, role); err != nil {
		return nil, err
	}
	return nil, MissingPart(part)
}

// Check returns nil if k has every key of a part, and otherwise the error of
// [ServerKey.Key] for the first that it lacks.
func (k *ServerKey) Check(part Part) error {
	if part == PartRerandomize {
		_, err := k.Rerandomizer()
		return err
	}
	for _, key := range parts[part].keys {
		if _, err := k.Key(key.role); err != nil {
			return err
		}
	}
	return nil
}

// Zeros returns how many public encryptions of zero [ServerKey.Zero] has.
func (k *ServerKey) Zeros() int { return k.keys[Bootstrap].Shape.Rows() / 2 * (N - 1) }

// Zero sets block to public encryption of zero number i, which has the noise of
// a fresh encryption. It is a coefficient, other than the first, of the second
// row of a GGSW ciphertext in the bootstrap key, which must be in memory.
// Successive numbers come from different rows.
func (k *ServerKey) Zero(block []uint64, i int) {
	key := k.keys[Bootstrap]
	ggsws := key.Shape.Rows() / 2
	r, h := i%ggsws*2+1, 1+i/ggsws
	key.Masks.Row(block[:N], r)
	extractMask(block[:N], h)
	block[N] = key.Bodies.(Words)[r*N+h]
}

// ZeroRun is the most encryptions of zero that [ServerKey.SumZeros] gives with one mask.
const ZeroRun = N / 2

// SumZeros returns count encryptions of zero, at most [ZeroRun]. Each draw selects a run of
// those of [ServerKey.Zero], and the runs are added up. A run is successive coefficients of
// one row, so the mask of number i is the one returned, times Xⁱ. It has the length of
// a block, with a body of 0.
func (k *ServerKey) SumZeros(draws []uint64, count int) (mask, bodies []uint64) {
	key := k.keys[Bootstrap]
	ggsws := key.Shape.Rows() / 2
	mask, bodies = make([]uint64, BlockWords), make([]uint64, count)
	zero := make([]uint64, BlockWords)
	for _, draw := range draws {
		first := int(draw % uint64(ggsws*(N-ZeroRun)))
		k.Zero(zero, first)
		simd.Active().MulAdd(mask, zero[:N], 1)
		r, h := first%ggsws*2+1, 1+first/ggsws
		simd.Active().MulAdd(bodies, key.Bodies.(Words)[r*N+h:][:count], 1)
	}
	return mask, bodies
}

// Parallel calls do for each index below n, on all cores.
func Parallel(n int, do func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	wg.Wait()
}
