package scheme

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/radixlut/radixlut/params"
)

// A ServerKey is the public half of a key set, in seeded form. Devices expand
// it piece by piece into a layout of their own.
type ServerKey struct{ parts ServerKeyParts }

// ServerKeyParts is everything that a [ServerKey] holds.
type ServerKeyParts struct {
	Owner    Owner
	ForTests bool

	// Keyswitch has one LWE ciphertext under the small key for each bit of the
	// big key and each level, the least significant level first.
	Keyswitch SeededRows

	// Bootstrap has two GLWE ciphertexts under the big key, the rows of a GGSW
	// one, for each step and each subset.
	Bootstrap SeededRows
}

// SeededRows is a list of ciphertexts. The mask of number r is row r of the
// stream of Seed.
type SeededRows struct {
	Seed   Seed
	Bodies []uint64
}

// ServerKeyWords returns the lengths of the two lists of bodies.
func ServerKeyWords(set params.Set) (keyswitch, bootstrap int) {
	return KeyswitchRows(set), Steps(set) * rowsPerStep * N
}

// rowsPerStep is the number of GLWE ciphertexts in one step of the key.
const rowsPerStep = 2 * Subsets

// NewServerKey takes ownership of parts, whose lengths are [ServerKeyWords].
func NewServerKey(parts ServerKeyParts) *ServerKey { return &ServerKey{parts} }

// Parts returns the contents of k, read-only.
func (k *ServerKey) Parts() ServerKeyParts { return k.parts }

// Owner returns the parameter set and the identifier of k.
func (k *ServerKey) Owner() Owner { return k.parts.Owner }

// ServerKey generates the server key of k, on all cores. It is the same key at
// every call, so no mask is ever used with two noises. If progress is not nil
// it is called, from any goroutine, once for each of the [Steps].
func (k *ClientKey) ServerKey(progress func()) *ServerKey {
	return NewServerKey(ServerKeyParts{
		Owner:     k.owner,
		ForTests:  k.forTests,
		Keyswitch: k.keyswitchRows(),
		Bootstrap: k.bootstrapRows(progress),
	})
}

func (k *ClientKey) keyswitchRows() SeededRows {
	set, secret := k.owner.Params, k.secret()
	v := set.Values()
	rows := SeededRows{secret.seed.Derive(set, "keyswitch key", "mask"), make([]uint64, KeyswitchRows(set))}
	newStream(secret.seed.Derive(set, "keyswitch key", "noise")).noise(rows.Bodies, 0, v.LWENoiseLog)

	masks, mask := newStream(rows.Seed), make([]uint64, v.LWEDimension)
	for r := range rows.Bodies {
		bit, level := secret.big[r/v.KeyswitchLevels], v.KeyswitchLevels-r%v.KeyswitchLevels
		masks.row(mask, r)
		rows.Bodies[r] += dot(mask, secret.small) + bit<<(64-v.KeyswitchBaseLog*level)
	}
	return rows
}

func (k *ClientKey) bootstrapRows(progress func()) SeededRows {
	set, secret := k.owner.Params, k.secret()
	_, words := ServerKeyWords(set)
	rows := SeededRows{secret.seed.Derive(set, "bootstrap key", "mask"), make([]uint64, words)}
	masks, noises := newStream(rows.Seed), newStream(secret.seed.Derive(set, "bootstrap key", "noise"))

	Parallel(Steps(set), func(step int) {
		mul, mask := new(multiplier), make([]uint64, N)
		for i := range rowsPerStep {
			r := step*rowsPerStep + i
			body := rows.Bodies[r*N:][:N]
			masks.row(mask, r)
			noises.noise(body, r, set.Values().GLWENoiseLog)
			mul.mulAdd(body, mask, secret.big)

			// A GGSW of m holds -m·S/B in its first row and m/B in its second.
			m := k.selects(step, i/2) << (64 - digitBits)
			if i%2 == 1 {
				body[0] += m
				continue
			}
			for j, s := range secret.big {
				body[j] -= m * s
			}
		}
		if progress != nil {
			progress()
		}
	})
	return rows
}

// Zeros returns how many public encryptions of zero [ServerKey.Zero] has.
func (k *ServerKey) Zeros() int { return len(k.parts.Bootstrap.Bodies) / (2 * N) * (N - 1) }

// Zero sets block to public encryption of zero number i, which has the noise of
// a fresh encryption. It is a coefficient, other than the first, of the second
// row of a GGSW ciphertext in the bootstrap key. Successive numbers come from
// different rows.
func (k *ServerKey) Zero(block []uint64, i int) {
	key := k.parts.Bootstrap
	ggsws := len(key.Bodies) / (2 * N)
	r := i%ggsws*2 + 1
	var mask [N]uint64
	newStream(key.Seed).row(mask[:], r)
	extract(block, mask[:], key.Bodies[r*N:], 1+i/ggsws)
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
