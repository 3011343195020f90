package main

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/radixlut/radixlut/internal/value"
	"github.com/radixlut/radixlut/radix"
)

// A conversion is a command that makes one ciphertext file from another.
type conversion struct {
	label   string
	parts   []radix.Part // those that it needs, whatever the input
	convert converter
}

// A converter writes to out what it makes of values, which are those of in.
type converter func(ctx context.Context, ev *radix.Evaluator, in *column, values iter.Seq[*radix.Value], out listWriter) error

// command gives cmd the flags and the action of c.
func (c conversion) command(cmd *cobra.Command) *cobra.Command {
	var keyName, out string
	addPath(cmd, &keyName, "key", "SERVER_KEY", "the server key")
	addPath(cmd, &out, "out", "FILE", "the file to write, which may be the input")
	devices := addDeviceFlags(cmd)
	markRequired(cmd, "key", "out")
	cmd.Args = oneArg("FILE")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), devices, keyName, args[0], out)
	}
	return cmd
}

func (c conversion) run(ctx context.Context, devices *deviceFlags, keyName, name, out string) error {
	server, err := loadServerKey(keyName, c.parts...)
	if err != nil {
		return err
	}
	in, err := openColumn(name, server, keyName)
	if err != nil {
		return err
	}
	defer in.close()
	lists, err := createLists(server, out)
	if err != nil {
		return err
	}
	err = devices.withEvaluator(server, func(ev *radix.Evaluator) error {
		p := startProgress(c.label, in.count)
		defer p.stop()
		var inputErr error
		err := c.convert(ctx, ev, in, untilError(in.values(p), &inputErr), lists[0])
		return cmp.Or(inputErr, err)
	})
	if err != nil {
		return err
	}
	in.close() // Windows cannot replace a file that is open
	return commitLists(lists)
}

// inBatches returns the converter of a method that takes a slice of values. A
// batch keeps a GPU busy, and its results take 64 MiB or 128 MiB.
func inBatches(method func(*radix.Evaluator, context.Context, ...*radix.Value) ([]*radix.Value, error)) converter {
	const batchBlocks = 4096
	return func(ctx context.Context, ev *radix.Evaluator, in *column, values iter.Seq[*radix.Value], out listWriter) error {
		for batch := range chunks(values, batchBlocks/value.Type(in.Type()).Blocks()) {
			results, err := method(ev, ctx, slices.Collect(batch)...)
			if err == nil {
				err = writeAll(out, results)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func writeAll(out listWriter, values []*radix.Value) error {
	for _, v := range values {
		if err := out.Write(v); err != nil {
			return err
		}
	}
	return nil
}

// chunks cuts seq into sequences of n, and a last of 1 to n. Each must be read to
// its end before the next is asked for.
func chunks[T any](seq iter.Seq[T], n int) iter.Seq[iter.Seq[T]] {
	return func(yield func(iter.Seq[T]) bool) {
		next, stop := iter.Pull(seq)
		defer stop()
		v, ok := next()
		chunk := func(yield func(T) bool) {
			for i := 0; i < n && ok && yield(v); i++ {
				v, ok = next()
			}
		}
		for ok && yield(chunk) {
		}
	}
}
