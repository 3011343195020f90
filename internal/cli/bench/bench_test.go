package bench

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/multigpu"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func newBench(t *testing.T) *Bench {
	cpu, err := multigpu.CPU()
	require.NoError(t, err)
	b, err := New(params.InsecureTestClassic, []*multigpu.Device{cpu})
	require.NoError(t, err)
	b.budget = 0
	t.Cleanup(func() {
		assert.NoError(t, b.Close())
		assert.NoError(t, cpu.Close())
	})
	return b
}

func TestEachKindOfCaseRuns(t *testing.T) {
	b := newBench(t)
	cases := Cases(regexp.MustCompile(`^lookup/32$|u64/(eq|add|random|.*compress.*|expand)/|squash/latency|key/|service/|sort/|ledger/(zipf|payee)`), b.client.Params(), 1)
	require.Len(t, cases, 23)
	for _, c := range cases {
		r, err := b.Run(t.Context(), c)
		require.NoError(t, err)
		// MS is the time of one operation, except for a wave, which is timed whole.
		operations := 1
		if c.Name == "lookup/32" {
			operations = 32
		}
		assert.Positive(t, r.MS, c.Name)
		assert.InEpsilon(t, operations, r.PerSecond*r.MS/1000, 1e-9, c.Name)
	}
}

func TestAResultFollowsFromItsTiming(t *testing.T) {
	b := newBench(t)
	for name, wantMS := range map[string]float64{"lookup/32": 250, "u64/add/throughput": 7.8125, "u64/add/callers": 7.8125} {
		r, err := b.Run(t.Context(), Case{name, func(context.Context, *Bench) (timing, error) { return timing{250 * time.Millisecond, 32}, nil }})
		require.NoError(t, err)
		assert.Equal(t, Result{Name: name, MS: wantMS, PerSecond: 128, Device: b.devices[0].Info().Name, Params: "insecure_test_classic"}, r)
	}
}

func TestRowsHaveDistinctInputsAndTheRightResults(t *testing.T) {
	b := newBench(t)
	for _, op := range operations {
		program, err := b.prepare(t.Context(), op, radix.ForThroughput)
		require.NoError(t, err)
		for _, r := range b.drawRows(op, 20) {
			var inputs []*big.Int
			for i, v := range r.inputs {
				assert.Equal(t, i, slices.Index(r.inputs, v), "a repeated input would time its repair")
				x, err := radix.DecryptBig(b.client, v)
				require.NoError(t, err)
				inputs = append(inputs, x)
			}
			got, err := program.Simulate(inputs...)
			require.NoError(t, err)
			for i, want := range r.want {
				assert.Equal(t, want, got[i].Uint64(), op.name)
			}
		}
	}
}

func TestLoopsMatchTheirModels(t *testing.T) {
	for _, l := range loops {
		program, err := l.compile(params.Default)
		require.NoError(t, err)
		for range 20 {
			var clear []uint64
			var inputs []*big.Int
			for range l.state + l.inputs {
				x := rand.Uint64N(loopBound)
				clear, inputs = append(clear, x), append(inputs, new(big.Int).SetUint64(x))
			}
			got, err := program.Simulate(inputs...)
			require.NoError(t, err)
			require.Equal(t, fmt.Sprint(l.model(clear)), fmt.Sprint(got), l.name)
		}
	}
	b := newBench(t)
	for _, c := range Cases(regexp.MustCompile(`loop/auction`), b.client.Params(), 1) {
		_, err := b.Run(t.Context(), c)
		require.NoError(t, err)
	}
}

func TestAWrongResultFailsTheCase(t *testing.T) {
	b, wrong := newBench(t), operations[0]
	wrong.source = "^(x & y)"
	_, err := wrong.latency(t.Context(), b)
	require.ErrorIs(t, err, errWrong)
	_, err = wrong.throughput(t.Context(), b)
	require.ErrorIs(t, err, errWrong)
}

func TestEveryBaselineHasItsCase(t *testing.T) {
	cases := Cases(regexp.MustCompile(""), params.Default, 2)
	for name := range baselines {
		assert.True(t, slices.ContainsFunc(cases, func(c Case) bool { return c.Name == name }), name)
	}
	assert.Len(t, Cases(regexp.MustCompile("scaling"), params.Default, 3), 3)
	assert.Empty(t, Cases(regexp.MustCompile("squash"), params.ClassicGaussian, 1))
}

func TestABaselineHoldsForItsCardAndSetAlone(t *testing.T) {
	const h100, set = "NVIDIA H100 80GB HBM3", "multibit_g4_2_2"
	assert.InDelta(t, 1/0.932, Baseline(Result{Name: "u64/divrem/latency", Device: h100, Params: set}), 1e-9)
	assert.Zero(t, Baseline(Result{Name: "u64/compress/throughput", Device: h100, Params: set}), "the peer does not time it")
	assert.Zero(t, Baseline(Result{Name: "lookup/1", Device: "NVIDIA A100", Params: set}))
	assert.Zero(t, Baseline(Result{Name: "lookup/1", Device: h100, Params: "classic_2_2"}))
}

func TestTheCasesOfTablesAndFilesCheckTheirResults(t *testing.T) {
	b := newBench(t)
	cases := Cases(regexp.MustCompile(`^(table|file)/`), b.client.Params(), 1)
	require.Len(t, cases, 4)
	for _, c := range cases {
		r, err := b.Run(t.Context(), c)
		require.NoError(t, err)
		assert.Positive(t, r.PerSecond, c.Name)
	}
}
