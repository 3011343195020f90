package scheme

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/params"
)

// moments gathers errors on the unit torus.
type moments struct{ count, sum, squares float64 }

func (m *moments) add(e uint64) {
	x := float64(int64(e)) * 0x1p-64
	m.count, m.sum, m.squares = m.count+1, m.sum+x, m.squares+x*x
}

func (m *moments) mean() float64 { return m.sum / m.count }

// variance is about zero, so that a bias counts too.
func (m *moments) variance() float64 { return m.squares / m.count }

var testSteps = sync.OnceValue(func() []KeyStep {
	steps := make([]KeyStep, Steps(params.InsecureTest))
	for i := range steps {
		testServer.ExpandStep(&steps[i], i)
	}
	return steps
})

func keyswitched(key *ServerKey, blocks []uint64) []uint32 {
	set := key.Owner().Params
	rows := make([]uint32, KeyswitchRows(set)*SmallWords(set))
	key.ExpandKeyswitch(rows, 0)
	small := make([]uint32, len(blocks)/BlockWords*SmallWords(set))
	Keyswitch(set, small, blocks, rows)
	return small
}

func rotated(table *Table, small []uint32) []Accumulator {
	width := SmallWords(params.InsecureTest)
	accs := make([]Accumulator, len(small)/width)
	for i := range accs {
		accs[i].Start(table, small[i*width+params.InsecureTest.Values().LWEDimension])
	}
	Rotate(accs, small, testSteps())
	return accs
}

// The digits are those that TFHE-rs gives, most significant first.
func TestDecomposeKnownAnswers(t *testing.T) {
	for x, want := range map[uint64][]int8{
		0x8000000000000000: {8, 0, 0, 0},
		0x7FFF800000000000: {-8, 0, 0, 0},
		0x0888000000000000: {1, -7, -7, -8},
		0x123456789ABCDEF0: {1, 2, 3, 4},
		0xFFFF800000000000: {0, 0, 0, 0},
	} {
		got := make([]int8, 4)
		decompose(got, x, 4)
		slices.Reverse(got)
		assert.Equal(t, want, got, "%x", x)
	}
}

func TestDecomposeIsExactAndBalanced(t *testing.T) {
	var digits [5]int8
	var sums [5]int
	for top := range uint64(1 << 16) {
		decompose(digits[:], top<<48, 3)
		var recomposed uint64
		for level, d := range digits {
			if d < -4 || d > 4 {
				t.Fatalf("digits of %x: %v", top, digits)
			}
			recomposed += uint64(d) << (49 + 3*level)
			sums[level] += int(d)
		}
		if recomposed != (top+1)>>1<<49 {
			t.Fatalf("digits of %x: %v", top, digits)
		}
	}
	assert.Zero(t, sums)
}

func TestLookupReadsEveryBox(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var table Table
	for box := range table {
		table[box] = Encode(random.IntN(2 * Boxes))
	}
	values := make([]uint8, 2*Boxes)
	for m := range values {
		values[m] = uint8(m)
	}
	block := make([]uint64, BlockWords)
	accs := rotated(&table, keyswitched(testServer, testClient.Encrypt(values).Words()))
	for m := range accs {
		for box := range Boxes {
			want := table[(m+box)%Boxes]
			if (m+box)/Boxes%2 == 1 {
				want = -want
			}
			accs[m].Extract(block, box, Encode(3))
			require.Equal(t, Decode(want+Encode(3)), Decode(testClient.Phase(block)), "input %d, box %d", m, box)
		}
	}
}

func TestBoxesAreCentred(t *testing.T) {
	const value, halfBox = 5, 1 << (DeltaLog - 1)
	var table Table
	for box := range table {
		table[box] = Encode(box)
	}
	block := make([]uint64, BlockWords)
	for offset, want := range map[int64]int{-halfBox - 1<<32: 4, -halfBox: 5, halfBox - 1<<32: 5, halfBox: 6} {
		clear(block)
		block[N] = Encode(value) + uint64(offset)
		rotated(&table, keyswitched(testServer, block))[0].Extract(block, 0, 0)
		assert.Equal(t, want, Decode(testClient.Phase(block)), "offset %x", offset)
	}
}

func TestKeyswitchNoise(t *testing.T) {
	client := NewClientKey(params.Default, Seed{6}, true)
	key := NewServerKey(ServerKeyParts{Owner: client.Owner(), Keyswitch: client.keyswitchRows()})
	blocks, width := client.EncryptRepeatably(make([]uint8, 200), Seed{}).Words(), SmallWords(params.Default)
	var noise moments
	for small := range slices.Chunk(keyswitched(key, blocks), width) {
		noise.add(client.SmallPhase(small))
	}
	// Two hundred samples give a variance to about 10 %.
	assert.InEpsilon(t, params.Default.Noise().Keyswitch, noise.variance(), 0.3)
}

// Rounding each mask word before summing would double this variance.
func TestModulusSwitchNoise(t *testing.T) {
	random, small := rand.New(rand.NewPCG(3, 3)), make([]uint32, SmallWords(params.Default))
	var noise moments
	for key := range byte(10) {
		client := NewClientKey(params.Default, Seed{key}, true)
		for range 2000 {
			for i := range small {
				small[i] = random.Uint32()
			}
			noise.add(client.SwitchedPhase(small) - client.SmallPhase(small))
		}
	}
	assert.InEpsilon(t, params.Default.Noise().ModulusSwitch, noise.variance(), 0.04)
	assert.InDelta(t, 0, noise.mean()*2*N, 0.12, "the mean, in steps")
}

// A step adds the same noise in every set, so a short key measures it.
func TestBootstrapNoise(t *testing.T) {
	table, block := Table{0: Encode(9)}, make([]uint64, BlockWords)
	accs := rotated(&table, keyswitched(testServer, testClient.EncryptRepeatably(make([]uint8, 300), Seed{}).Words()))
	var noise moments
	for i := range accs {
		accs[i].Extract(block, 0, 0)
		noise.add(testClient.Phase(block) - table[0])
	}
	assert.Less(t, noise.variance(), 0.6*params.InsecureTest.Noise().Bootstrap)
}

func BenchmarkRotationStep(b *testing.B) {
	acc := &rotated(&Table{1 << 60}, keyswitched(testServer, testClient.Encrypt([]uint8{1}).Words()))[0]
	for b.Loop() {
		acc.step(&testSteps()[0], [Subsets]uint16{0, 77, 1234, 9, 4000, 31, 2048, 555, 3, 999, 17, 3001, 42, 808, 2222, 64})
	}
}
