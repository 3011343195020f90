package scheme

import (
	"crypto/aes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/params"
)

var (
	testClient = NewClientKey(params.InsecureTest, Seed{1}, true)
	testServer = testClient.ServerKey(nil)
)

func TestMultiplierIsNegacyclic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var a, b, got, want [N]uint64
	for j := range N {
		a[j], b[j] = random.Uint64(), random.Uint64()
	}
	for i := range N {
		for j := range N {
			if i+j < N {
				want[i+j] += a[i] * b[j]
			} else {
				want[i+j-N] -= a[i] * b[j]
			}
		}
	}
	new(multiplier).mulAdd(got[:], a[:], b[:])
	assert.Equal(t, want, got)
}

func TestStreamIsAESOfRowAndBlock(t *testing.T) {
	seed, got := Seed{7}, make([]uint64, 6)
	newStream(seed).row(got, 0x0102)
	block, err := aes.NewCipher(seed[:])
	require.NoError(t, err)
	want := []byte{6: 1, 7: 2, 15: 2}
	block.Encrypt(want, want)
	assert.Equal(t, []uint64{binary.LittleEndian.Uint64(want), binary.LittleEndian.Uint64(want[8:])}, got[4:])
}

func TestNoiseIsTUniform(t *testing.T) {
	samples, counts := make([]uint64, 80_000), map[int64]float64{}
	newStream(Seed{2}).noise(samples, 0, 2)
	for _, e := range samples {
		counts[int64(e)]++
	}
	require.Len(t, counts, 9)
	for e := int64(-4); e <= 4; e++ {
		want := 10_000.0
		if e*e == 16 {
			want /= 2
		}
		assert.InEpsilon(t, want, counts[e], 0.05, "value %d", e)
	}
}

func TestDerivedSeedsAreSeparated(t *testing.T) {
	root, seen := Seed{3}, map[Seed]bool{{3}: true}
	for _, s := range []Seed{
		root.Derive(params.Default, "a", "bc"),
		root.Derive(params.Default, "ab", "c"),
		root.Derive(params.Default, "a", "bd"),
		root.Derive(params.Default, "b", "bc"),
		root.Derive(params.InsecureTest, "a", "bc"),
		Seed{4}.Derive(params.Default, "a", "bc"),
	} {
		assert.False(t, seen[s])
		seen[s] = true
	}
}

// Whoever has the server key can replay the streams of its seeds, and must find
// neither a secret key nor a noise in them.
func TestPublicSeedsGiveNoSecretStream(t *testing.T) {
	parts := testServer.Parts()
	assert.NotEqual(t, parts.Keyswitch.Seed, parts.Bootstrap.Seed)
	fresh := testClient.Encrypt(make([]uint8, 8))
	var freshNoise []uint64
	for block := range slices.Chunk(fresh.Words(), BlockWords) {
		freshNoise = append(freshNoise, testClient.Phase(block))
	}
	keyNoise := bootstrapRowNoise(1)[1:9]
	for _, seed := range []Seed{parts.Keyswitch.Seed, parts.Bootstrap.Seed, fresh.seed} {
		assert.NotEqual(t, testClient.Seed(), seed)
		guess := make([]uint64, N)
		newStream(seed).bits(guess)
		assert.NotEqual(t, testClient.secret().big, guess)
		assert.NotEqual(t, testClient.secret().small, guess[:24])
		newStream(seed).noise(guess, 0, 17)
		assert.NotEqual(t, freshNoise, guess[:8])
		newStream(seed).noise(guess, 1, 17)
		assert.NotEqual(t, keyNoise, guess[1:9])
	}
}

// bootstrapRowNoise returns the phase of a row, less its message.
func bootstrapRowNoise(r int) []uint64 {
	key, secret := testServer.Parts().Bootstrap, testClient.secret().big
	mask, phase := make([]uint64, N), make([]uint64, N)
	newStream(key.Seed).row(mask, r)
	new(multiplier).mulAdd(phase, mask, secret)
	m := testClient.selects(r/rowsPerStep, r%rowsPerStep/2) * TableUnit
	for j := range phase {
		phase[j] = key.Bodies[r*N+j] - phase[j]
		if r%2 == 0 {
			phase[j] += m * secret[j]
		} else if j == 0 {
			phase[j] -= m
		}
	}
	return phase
}

// Too little noise would decrypt all the better, and be insecure.
func TestKeysAndEncryptionsCarryTheirNoise(t *testing.T) {
	model := params.InsecureTest.Noise()
	var fresh, bootstrap, keyswitch, zeros moments
	for block := range slices.Chunk(testClient.EncryptRepeatably(make([]uint8, 2000), Seed{}).Words(), BlockWords) {
		fresh.add(testClient.Phase(block))
	}
	firsts := map[[2]uint64]bool{}
	for r := range 2 * rowsPerStep {
		noise := bootstrapRowNoise(r)
		firsts[[2]uint64(noise)] = true
		for _, e := range noise {
			bootstrap.add(e)
		}
	}
	assert.Len(t, firsts, 2*rowsPerStep, "rows share a noise")

	key, mask := testServer.Parts().Keyswitch, make([]uint64, 24)
	for r, body := range key.Bodies {
		newStream(key.Seed).row(mask, r)
		keyswitch.add(body - dot(mask, testClient.secret().small) - testClient.secret().big[r/5]<<(64-3*(5-r%5)))
	}
	block, masks := make([]uint64, BlockWords), map[uint64]bool{}
	for i := range 2000 {
		testServer.Zero(block, i*(testServer.Zeros()-1)/1999)
		zeros.add(testClient.Phase(block))
		masks[block[0]] = true
	}
	assert.Len(t, masks, 2000)

	assert.InEpsilon(t, model.Fresh, fresh.variance(), 0.08)
	assert.InEpsilon(t, model.Fresh, zeros.variance(), 0.08)
	assert.InEpsilon(t, model.Fresh, bootstrap.variance(), 0.02)
	assert.InEpsilon(t, model.Fresh*0x1p56, keyswitch.variance(), 0.04)
}

func TestSecretKeysAreBalanced(t *testing.T) {
	secret := NewClientKey(params.Default, Seed{5}, true).secret()
	for _, key := range [][]uint64{secret.small, secret.big} {
		assert.InEpsilon(t, len(key)/2, dot(key, key), 0.12)
	}
	assert.NotEqual(t, secret.small, secret.big[:len(secret.small)])
}

func TestEveryEncryptionIsFresh(t *testing.T) {
	masks, noises := map[uint64]bool{}, map[[2]uint64]bool{}
	for range 50 {
		reloaded := NewClientKey(params.InsecureTest, testClient.Seed(), true)
		words := reloaded.Encrypt([]uint8{1, 1}).Words()
		masks[words[0]], masks[words[BlockWords]] = true, true
		noises[[2]uint64{testClient.Phase(words), testClient.Phase(words[BlockWords:])}] = true
	}
	assert.Len(t, masks, 100)
	assert.Len(t, noises, 50)
}

func TestSeededBlocksExpand(t *testing.T) {
	values := []uint8{3, 0, 2, 1}
	full := testClient.Encrypt(values)
	seed, bodies, ok := full.Seeded()
	require.True(t, ok)
	seeded := NewSeededBlocks(seed, bodies)
	assert.Equal(t, full.Words(), seeded.Words())
	assert.Equal(t, values, testClient.Decrypt(seeded))
	_, _, ok = NewBlocks(full.Words()).Seeded()
	assert.False(t, ok)
}

// A stored client key is its seed, so this derivation can never change.
func TestKeysFromSeedArePinned(t *testing.T) {
	parts, h := testServer.Parts(), sha256.New()
	for _, part := range []any{
		parts.Owner.ID, parts.Keyswitch.Seed, parts.Keyswitch.Bodies, parts.Bootstrap.Seed, parts.Bootstrap.Bodies,
		testClient.EncryptRepeatably([]uint8{0, 1, 2, 3}, Seed{9}).Words(),
	} {
		require.NoError(t, binary.Write(h, binary.LittleEndian, part))
	}
	assert.Equal(t, "b83964cb4d05c00dbb9a338756a77da0532b96fc24c47b175eaa4951cdfcd639", fmt.Sprintf("%x", h.Sum(nil)))
}

func BenchmarkServerKey(b *testing.B) {
	for b.Loop() {
		NewClientKey(params.Default, NewSeed(), false).ServerKey(nil)
	}
}
