package main

import (
	"github.com/spf13/cobra"

	"github.com/radixlut/radixlut/radix"
)

func newDecompress() *cobra.Command {
	return conversion{"decompressing", nil, inBatches((*radix.Evaluator).Expand)}.command(&cobra.Command{
		Use:   "decompress --key SERVER_KEY --out FILE FILE",
		Short: "Turn a compressed or a compact list into ordinary ciphertexts",
		Long: `Turn a compressed list, or a compact one from a public key, into ordinary
ciphertexts. Other commands do so by themselves, each time that they read it.`,
		Example: "  radix-cli decompress --key server.key --out r.ct small.ct",
	})
}
