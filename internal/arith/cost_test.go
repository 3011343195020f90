package arith

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/params"
)

var u64 = Type{Bits: 64}

func compile(t testing.TB, objective Objective, build func(c *Circuit)) *Program {
	t.Helper()
	c := New(params.Default, objective)
	build(c)
	p, err := c.Compile()
	require.NoError(t, err)
	return p
}

func binary(t Type, op func(c *Circuit, x, y *Int) *Int) func(c *Circuit) {
	return func(c *Circuit) { c.Output(op(c, c.Input(t), c.Input(t))) }
}

func transfer(c *Circuit) {
	from, to, amount := c.Input(u64), c.Input(u64), c.Input(u64)
	moved := c.Select(c.Ge(from, amount), amount, c.Const(u64, big.NewInt(0)))
	c.Output(c.Sub(from, moved), c.Add(to, moved))
}

func TestCeilings(t *testing.T) {
	for _, row := range []struct {
		name                       string
		build                      func(c *Circuit)
		lookups, waves, throughput int
	}{
		{"and", binary(u64, (*Circuit).And), 32, 1, 32},
		{"add", binary(u64, (*Circuit).Add), 84, 4, 32},
		{"sub", binary(u64, (*Circuit).Sub), 84, 4, 32},
		{"eq", binary(u64, (*Circuit).Eq), 20, 3, 20},
		{"lt", binary(u64, (*Circuit).Lt), 49, 3, 32},
		{"select", func(c *Circuit) { c.Output(c.Select(c.Input(Bool), c.Input(u64), c.Input(u64))) }, 64, 2, 64},
		{"min", func(c *Circuit) { c.Output(c.Min(c.Input(u64), c.Input(u64))) }, 113, 4, 96},
		{"shl", binary(u64, (*Circuit).Shl), 262, 4, 234},
		{"mul", binary(u64, (*Circuit).Mul), 1143, 9, 994},
		{"divrem", func(c *Circuit) { c.Output(c.DivRem(c.Input(u64), c.Input(u64))) }, 6128, 149, 2348},
		{"transfer", transfer, 249, 8, 128},
	} {
		fast, lean := compile(t, Latency, row.build).Plan.Cost(), compile(t, Throughput, row.build).Plan.Cost()
		t.Logf("%-8s latency %v, throughput %v", row.name, fast, lean)
		assert.LessOrEqual(t, fast.Lookups, row.lookups, row.name)
		assert.LessOrEqual(t, fast.Waves, row.waves, row.name)
		assert.LessOrEqual(t, lean.Lookups, row.throughput, row.name)
	}
}
