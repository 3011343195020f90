package radix_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func TestRunNamesBothSidesOfAMismatch(t *testing.T) {
	k, ctx := testKeys(), t.Context()
	ev := k.evaluator(t)
	build := func(c *radix.Circuit) { c.Output(c.Input(radix.U8).Xor(c.ClearInput(radix.U8))) }
	p := k.compile(t, build)
	secure, err := radix.Compile(params.Default, build)
	require.NoError(t, err)
	x, public := radix.Encrypt(k.client, uint8(1)), radix.Clear(uint8(1))

	for _, test := range []struct {
		program *radix.Program
		row     []*radix.Value
		want    error
		names   []string
	}{
		{p, []*radix.Value{x}, radix.ErrOperand, []string{"1 values", "takes 2"}},
		{p, []*radix.Value{nil, public}, radix.ErrOperand, []string{"input 0"}},
		{p, []*radix.Value{radix.Encrypt(k.client, int8(1)), public}, radix.ErrType, []string{"i8", "u8"}},
		{p, []*radix.Value{x, x}, radix.ErrType, []string{"input 1", "encrypted", "clear"}},
		{p, []*radix.Value{radix.Encrypt(otherKeys().client, uint8(1)), public}, radix.ErrWrongKey, []string{k.server.ID(), otherKeys().server.ID()}},
		{secure, []*radix.Value{x, public}, radix.ErrWrongKey, []string{params.Default.String(), params.InsecureTest.String()}},
	} {
		_, alone := ev.Run(ctx, test.program, test.row...)
		_, inBatch := ev.RunBatch(ctx, test.program, [][]*radix.Value{{x, public}, test.row})
		for _, err := range []error{alone, inBatch} {
			assert.ErrorIs(t, err, test.want)
			for _, name := range test.names {
				assert.ErrorContains(t, err, name)
			}
		}
	}

	_, err = ev.Add(ctx, x, radix.Clear(uint16(1)))
	assert.EqualError(t, err, "wrong type: u8 and u16 differ; cast one of them")
}

func TestMissingThingsAreErrors(t *testing.T) {
	k, ctx := testKeys(), t.Context()
	ev, x := k.evaluator(t), radix.Clear(true)
	p := k.compile(t, func(c *radix.Circuit) { c.Output(c.Input(radix.Bool)) })
	failure := func(_ any, err error) error { return err }
	var noContext context.Context
	for i, err := range []error{
		failure(radix.NewEvaluator(nil)),
		failure(radix.NewEvaluator(new(radix.ServerKey))),
		failure(radix.NewEvaluator(k.server, radix.On())),
		failure(radix.NewEvaluator(k.server, radix.On(nil))),
		failure(radix.NewEvaluator(k.server, nil)),
		failure((*radix.Evaluator)(nil).Not(ctx, x)),
		failure(new(radix.Evaluator).Run(ctx, p, x)),
		new(radix.Evaluator).Close(),
		failure(ev.Not(noContext, x)),
		failure(ev.Not(ctx, nil)),
		failure(ev.Run(ctx, nil)),
		failure(ev.RunBatch(ctx, new(radix.Program), nil)),
		failure(ev.MinOf(ctx, nil)),
		failure(new(radix.Program).Simulate()),
		failure((*radix.Program)(nil).Memory()),
	} {
		assert.Error(t, err, "case %d", i)
	}

	require.NoError(t, ev.Close())
	assert.ErrorIs(t, failure(ev.Not(ctx, x)), radix.ErrClosed)
	assert.ErrorIs(t, failure(ev.RunBatch(ctx, p, nil)), radix.ErrClosed)
}

func TestProgramsWithNothingToDo(t *testing.T) {
	k := testKeys()
	ev, x := k.evaluator(t), radix.Encrypt(k.client, uint8(6))
	for _, test := range []struct {
		build func(*radix.Circuit)
		row   []*radix.Value
		want  string
	}{
		{func(*radix.Circuit) {}, nil, "[]"},
		{func(c *radix.Circuit) { c.Input(radix.U8).Add(c.Input(radix.U8)) }, []*radix.Value{x, x}, "[]"},
		{func(c *radix.Circuit) { c.Output(c.Const(radix.I8, -2)) }, nil, "[-2]"},
		{func(c *radix.Circuit) { c.Output(c.ClearInput(radix.U8)) }, []*radix.Value{radix.Clear(uint8(9))}, "[9]"},
		{func(c *radix.Circuit) { c.Output(slices.Repeat([]radix.Var{c.Input(radix.U8)}, 2)...) }, []*radix.Value{x}, "[6 6]"},
	} {
		results, err := ev.Run(t.Context(), k.compile(t, test.build), test.row...)
		require.NoError(t, err)
		assert.Equal(t, test.want, k.text(results...))
	}
}

// Each value here is larger than, or straddles, the buffers that copies go through.
func TestLongRows(t *testing.T) {
	k := testKeys()
	task := k.task(t, k.compile(t, func(c *radix.Circuit) {
		for _, bits := range []int{200, 200, 700, 2} {
			c.Output(c.Input(radix.Int(bits)).Not())
		}
	}), 3)
	_, err := task.batch(t.Context(), k.evaluator(t))
	require.NoError(t, err)
}

func TestStreamReadsABoundedWayAhead(t *testing.T) {
	k := testKeys()
	p := k.compile(t, func(c *radix.Circuit) { c.Output(c.Input(radix.U16).Not()) })
	read, next := 0, uint16(0)
	endless := func(yield func([]*radix.Value) bool) {
		for row := make([]*radix.Value, 1); ; read++ {
			if row[0] = radix.Encrypt(k.client, uint16(read)); !yield(row) {
				return
			}
		}
	}
	ev := k.evaluator(t, radix.On(checked(t, 1)...))
	for results, err := range ev.Stream(t.Context(), p, endless) {
		require.NoError(t, err)
		got, err := radix.Decrypt[uint16](k.client, results[0])
		require.NoError(t, err)
		require.Equal(t, ^next, got)
		require.Less(t, read-int(next), 32)
		if next++; next == 200 {
			break
		}
	}
}

func TestStreamYieldsTheRowsBeforeABadOne(t *testing.T) {
	k := testKeys()
	task := k.task(t, k.compile(t, binaryOf(radix.Uint(2), radix.Var.Add)), 5)
	task.rows[3] = nil
	var errs []error
	for results, err := range k.evaluator(t).Stream(t.Context(), task.program, slices.Values(task.rows)) {
		if err == nil {
			err = task.verify(len(errs), results)
		}
		errs = append(errs, err)
	}
	require.Len(t, errs, 4)
	assert.Equal(t, make([]error, 3), errs[:3])
	assert.ErrorContains(t, errs[3], "row 3: ")
}
