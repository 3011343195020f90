package radix_test

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/internal/value"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
	"github.com/radixlut/radixlut/tfhe"
)

type keySet struct {
	client *radix.ClientKey
	server *radix.ServerKey
}

func keysOnce(set params.Set, seed byte) func() keySet {
	return sync.OnceValue(func() keySet {
		client, server, err := tfhe.GenerateTestKeys(set, [32]byte{seed})
		check(err)
		return keySet{client, server}
	})
}

var testKeys, otherKeys, defaultKeys = keysOnce(params.InsecureTest, 1), keysOnce(params.InsecureTest, 2), keysOnce(params.Default, 3)

// scale returns the size of a test, which is smaller with -short.
func scale[T any](short, full T) T {
	if testing.Short() {
		return short
	}
	return full
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func (k keySet) evaluator(t testing.TB, opts ...radix.Option) *radix.Evaluator {
	ev, err := radix.NewEvaluator(k.server, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, ev.Close()) })
	return ev
}

func (k keySet) compile(t testing.TB, build func(*radix.Circuit), opts ...radix.CompileOption) *radix.Program {
	p, err := radix.Compile(k.client.Params(), build, opts...)
	require.NoError(t, err)
	return p
}

func (k keySet) encrypt(t radix.Type, n *big.Int) *radix.Value {
	v, err := radix.EncryptBig(k.client, t, n)
	check(err)
	return v
}

// text returns the decrypted values as fmt prints a list of numbers, with an error
// in place of each that has one.
func (k keySet) text(values ...*radix.Value) string {
	list := make([]any, len(values))
	for i, v := range values {
		var err error
		if list[i], err = radix.DecryptBig(k.client, v); err != nil {
			list[i] = err
		}
	}
	return fmt.Sprint(list)
}

// A task is rows for a program, and what their results must decrypt to.
type task struct {
	keySet
	program *radix.Program
	rows    [][]*radix.Value
	want    []string
}

func (k keySet) task(t testing.TB, p *radix.Program, rows int) *task {
	task, rng := &task{keySet: k, program: p}, seeded(rows)
	for range rows {
		var numbers []*big.Int
		var row []*radix.Value
		for _, typ := range p.Inputs() {
			n := draw(rng, typ)
			numbers, row = append(numbers, n), append(row, k.encrypt(typ, n))
		}
		want, err := p.Simulate(numbers...)
		require.NoError(t, err)
		task.rows, task.want = append(task.rows, row), append(task.want, fmt.Sprint(want))
	}
	return task
}

// batch runs all rows at once, checks the results, and returns their hashes.
func (k *task) batch(ctx context.Context, ev *radix.Evaluator) (hashes []string, err error) {
	results, err := ev.RunBatch(ctx, k.program, k.rows)
	for i := 0; i < len(results) && err == nil; i++ {
		hashes, err = append(hashes, hash(results[i]...)), k.verify(i, results[i])
	}
	return hashes, err
}

// call is batch for row i alone.
func (k *task) call(ctx context.Context, ev *radix.Evaluator, i int) (string, error) {
	results, err := ev.Run(ctx, k.program, k.rows[i]...)
	if err != nil {
		return "", err
	}
	return hash(results...), k.verify(i, results)
}

func (k *task) verify(i int, results []*radix.Value) error {
	if got := k.text(results...); got != k.want[i] {
		return fmt.Errorf("row %d gives %s, not %s", i, got, k.want[i])
	}
	return nil
}

func hash(values ...*radix.Value) string {
	h := sha256.New()
	for _, v := range values {
		check(binary.Write(h, binary.LittleEndian, (*value.Value)(v).Blocks().Words()))
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

func transferOf(t radix.Type) func(*radix.Circuit) {
	return func(c *radix.Circuit) {
		from, to, amount := c.Input(t), c.Input(t), c.Input(t)
		moved := from.Ge(amount).Select(amount, c.Const(t, 0))
		c.Output(from.Sub(moved), to.Add(moved))
	}
}

func binaryOf(t radix.Type, op func(x, y radix.Var) radix.Var) func(*radix.Circuit) {
	return func(c *radix.Circuit) { c.Output(op(c.Input(t), c.Input(t))) }
}

// invoke calls a method by name, and returns its results of type T and its error.
func invoke[T any](receiver any, name string, args ...any) (results []T, err error) {
	var in []reflect.Value
	for _, arg := range args {
		in = append(in, reflect.ValueOf(arg))
	}
	for _, out := range reflect.ValueOf(receiver).MethodByName(name).Call(in) {
		switch out := out.Interface().(type) {
		case T:
			results = append(results, out)
		case error:
			err = out
		}
	}
	return results, err
}

// record adds m to a circuit.
func (m model) record(c *radix.Circuit, operands []radix.Var) []radix.Var {
	var args []any
	for _, x := range operands {
		args = append(args, x)
	}
	if m.name == "Min" || m.name == "Max" {
		args = append([]any{c}, args...)
	}
	results, _ := invoke[radix.Var](args[0], m.name, args[1:]...)
	return results
}
