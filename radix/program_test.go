package radix_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func TestTheFirstMistakeKeepsItsCallSite(t *testing.T) {
	var line int
	_, err := radix.Compile(params.Default, func(c *radix.Circuit) {
		x, y := c.Input(radix.U8), c.Input(radix.I16)
		assert.NoError(t, c.Err())
		_, _, line, _ = runtime.Caller(0)
		sum := x.Add(y)
		c.Output(sum.Div(c.Const(radix.U8, 0)))
		assert.Error(t, c.Err())
	})
	assert.ErrorIs(t, err, radix.ErrType)
	assert.EqualError(t, err, fmt.Sprintf("program_test.go:%d: %v", line+1, errors.Unwrap(err)))
	assert.ErrorContains(t, err, "u8 and i16")
}

func TestCompileRefusesMistakes(t *testing.T) {
	var foreign radix.Var
	testKeys().compile(t, func(c *radix.Circuit) { foreign = c.Input(radix.U8) })
	for i, test := range []struct {
		build func(c *radix.Circuit, x radix.Var) radix.Var
		want  error
	}{
		{func(c *radix.Circuit, _ radix.Var) radix.Var { return c.Input(radix.Uint(1)) }, radix.ErrType},
		{func(_ *radix.Circuit, x radix.Var) radix.Var { return x.Cast(0) }, radix.ErrType},
		{func(c *radix.Circuit, _ radix.Var) radix.Var { return c.Const(radix.U8, 256) }, radix.ErrRange},
		{func(c *radix.Circuit, x radix.Var) radix.Var { return x.Rem(c.Const(radix.U8, 0)) }, radix.ErrDivideByZero},
		{func(_ *radix.Circuit, x radix.Var) radix.Var { return radix.Var{}.Add(x) }, radix.ErrOperand},
		{func(*radix.Circuit, radix.Var) radix.Var { return radix.Var{}.Neg() }, radix.ErrOperand},
		{func(*radix.Circuit, radix.Var) radix.Var { return new(radix.Circuit).Input(radix.U8) }, radix.ErrOperand},
		{func(_ *radix.Circuit, x radix.Var) radix.Var { return x.Add(foreign) }, radix.ErrOperand},
		{func(_ *radix.Circuit, x radix.Var) radix.Var { return x.Map(radix.U8, nil) }, radix.ErrOperand},
		{func(c *radix.Circuit, _ radix.Var) radix.Var {
			x := c.Input(radix.Uint(2048))
			for range 100 {
				x = x.Mul(x)
			}
			return x
		}, radix.ErrTooLarge},
	} {
		_, err := radix.Compile(params.Default, func(c *radix.Circuit) { c.Output(test.build(c, c.Input(radix.U8))) })
		assert.ErrorIs(t, err, test.want, "case %d", i)
	}

	_, err := radix.Compile(params.Set{}, transferOf(radix.U8))
	assert.ErrorIs(t, err, params.ErrInvalid)
	_, err = radix.Compile(params.Default, nil)
	assert.ErrorContains(t, err, "is nil")
	_, err = radix.Compile(params.Default, transferOf(radix.U8), nil)
	assert.ErrorContains(t, err, "an option is nil")
	_, err = radix.Compile(params.Default, transferOf(radix.U8), radix.Objective(7))
	assert.ErrorContains(t, err, "objective 7")
}

func TestAClearDivisorMustNotBeZero(t *testing.T) {
	k := testKeys()
	p := k.compile(t, func(c *radix.Circuit) { c.Output(c.Input(radix.U8).Div(c.ClearInput(radix.U8))) })
	_, err := p.Simulate(num(1), num(0))
	assert.ErrorIs(t, err, radix.ErrDivideByZero)

	ev, x := k.evaluator(t), radix.Encrypt(k.client, uint8(1))
	_, err = ev.Run(t.Context(), p, x, radix.Clear(uint8(0)))
	assert.ErrorIs(t, err, radix.ErrDivideByZero)
	_, _, err = ev.DivRem(t.Context(), x, radix.Clear(uint8(0)))
	assert.ErrorIs(t, err, radix.ErrDivideByZero)
}

func TestFingerprintsTellProgramsApart(t *testing.T) {
	seen := make(map[string]bool)
	for _, set := range []params.Set{params.Default, params.InsecureTest} {
		for _, build := range []func(*radix.Circuit){binaryOf(radix.U64, radix.Var.Add), binaryOf(radix.I64, radix.Var.Add), transferOf(radix.U64)} {
			for _, objective := range []radix.Objective{radix.ForLatency, radix.ForThroughput} {
				p, err := radix.Compile(set, build, objective)
				require.NoError(t, err)
				again, err := radix.Compile(set, build, objective)
				require.NoError(t, err)
				assert.Equal(t, p.Fingerprint(), again.Fingerprint())
				assert.False(t, seen[p.Fingerprint()])
				seen[p.Fingerprint()] = true
			}
		}
	}
}

func TestMemoryNeedsNoKeyOrDevice(t *testing.T) {
	p, err := radix.Compile(params.Default, binaryOf(radix.Uint(512), radix.Var.Mul))
	require.NoError(t, err)
	stats, err := p.Memory()
	require.NoError(t, err)
	require.Len(t, stats, 1)
	assert.Greater(t, stats[0].Device.Peak, int64(256<<20))
	assert.Less(t, stats[0].Device.Peak, int64(768<<20))
}
