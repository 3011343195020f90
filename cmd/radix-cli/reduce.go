package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/radixlut/radixlut/radix"
)

type reduceFlags struct {
	key, op, out string
	typ          radix.Type
	devices      *deviceFlags
}

func newReduce() *cobra.Command {
	var f reduceFlags
	cmd := &cobra.Command{
		Use:   "reduce --key SERVER_KEY --op sum|min|max --out FILE FILE",
		Short: "Reduce a list of ciphertexts to its sum, minimum or maximum",
		Long: `Reduce a list of ciphertexts to one value, with only the server key. A sum wraps
like any other, so give it a --type that is wide enough.`,
		Example: "  radix-cli reduce --key server.key --op sum --type u64 --out total.ct a.ct",
		Args:    oneArg("FILE"),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.reduce(cmd.Context(), args[0]) },
	}
	addPath(cmd, &f.key, "key", "SERVER_KEY", "the server key")
	addChoice(cmd, &f.op, map[string]string{"sum": "sum", "min": "min", "max": "max"}, flagSpec{name: "op", usage: "what to compute"})
	addType(cmd, &f.typ, "convert each value to this type first")
	addPath(cmd, &f.out, "out", "FILE", "the ciphertext file to write")
	f.devices = addDeviceFlags(cmd)
	markRequired(cmd, "key", "op", "out")
	return cmd
}

func (f *reduceFlags) reduce(ctx context.Context, name string) error {
	if f.typ == radix.Bool {
		return usagef("--type must be an integer type")
	}
	return conversion{"computing", nil, f.fold}.run(ctx, f.devices, f.key, name, f.out)
}

func (f *reduceFlags) fold(ctx context.Context, ev *radix.Evaluator, in *column, values iter.Seq[*radix.Value], out listWriter) (err error) {
	t := cmp.Or(f.typ, in.Type())
	if t == radix.Bool {
		return fmt.Errorf("%s holds bools; add a --type such as u32 to take them as 0 and 1", in.name)
	}
	var castErr error
	if f.op != "sum" && t != in.Type() { // a sum converts by itself
		cast, err := radix.Compile(in.Params(), func(c *radix.Circuit) { c.Output(c.Input(in.Type()).Cast(t)) })
		if err != nil {
			return err
		}
		values = untilError(mapValues(ctx, ev, cast, values), &castErr)
	}
	var result *radix.Value
	switch f.op {
	case "sum":
		result, err = ev.SumOf(ctx, t, values)
	case "min":
		result, err = ev.MinOf(ctx, values)
	default:
		result, err = ev.MaxOf(ctx, values)
	}
	if err := cmp.Or(castErr, err); err != nil {
		return err
	}
	return out.Write(result)
}

// mapValues streams values through a program of one input and one result.
func mapValues(ctx context.Context, ev *radix.Evaluator, p *radix.Program, values iter.Seq[*radix.Value]) iter.Seq2[*radix.Value, error] {
	return func(yield func(*radix.Value, error) bool) {
		for results, err := range ev.Stream(ctx, p, singleRows(values)) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(results[0], nil) {
				return
			}
		}
	}
}

// singleRows yields each value as a row of its own.
func singleRows(values iter.Seq[*radix.Value]) iter.Seq[[]*radix.Value] {
	return func(yield func([]*radix.Value) bool) {
		values(func(v *radix.Value) bool { return yield([]*radix.Value{v}) })
	}
}

// untilError yields the values of seq, and keeps the error that ends them.
func untilError[T any](seq iter.Seq2[T, error], first *error) iter.Seq[T] {
	return func(yield func(T) bool) {
		for v, err := range seq {
			if *first = cmp.Or(*first, err); err != nil || !yield(v) {
				return
			}
		}
	}
}
