package main

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/radixlut/radixlut/radix"
)

func newCompress() *cobra.Command {
	return conversion{"compressing", []radix.Part{radix.PartCompression}, compress}.command(&cobra.Command{
		Use:   "compress --key SERVER_KEY --out FILE FILE",
		Short: "Compress a ciphertext file for storage",
		Long: `Compress a ciphertext file to about 240 bytes for each u64, where a computed one
takes 525 KB. Other commands take the result as it is. The key must have been
made with keygen --with compression.`,
		Example: "  radix-cli compress --key server.key --out small.ct r.ct",
	})
}

func compress(ctx context.Context, ev *radix.Evaluator, in *column, values iter.Seq[*radix.Value], out listWriter) error {
	identity, err := radix.Compile(in.Params(), func(c *radix.Circuit) { c.Output(c.Input(in.Type())) })
	if err != nil {
		return err
	}
	return runCompressed(ctx, ev, identity, singleRows(values), []listWriter{out})
}

// runCompressed writes each result of p, compressed, to its own list.
func runCompressed(ctx context.Context, ev *radix.Evaluator, p *radix.Program, rows iter.Seq[[]*radix.Value], outs []listWriter) error {
	// So many values fill their ciphertexts, whatever their type.
	const batchRows = 4096
	for batch := range chunks(rows, batchRows) {
		lists, err := ev.RunBatchCompressed(ctx, p, batch)
		for i := 0; err == nil && i < len(lists); i++ {
			err = outs[i].WriteCompressed(lists[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
