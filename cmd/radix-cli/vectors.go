package main

import (
	"github.com/spf13/cobra"
)

func newVectors() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vectors",
		Short: "Make and replay test vectors",
		Long: `Make and replay test vectors. Every device must give the same bytes, so replaying
the published set is how to check a new card.`,
		Example: `  radix-cli vectors generate --out v.jsonl --types u8 --ops add,mul
  radix-cli vectors verify v.jsonl`,
	}
	cmd.AddCommand(newGenerate(), newVerify())
	return cmd
}
