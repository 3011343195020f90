package main

import (
	"github.com/spf13/cobra"

	"github.com/radixlut/radixlut/radix"
)

func newSquash() *cobra.Command {
	return conversion{"squashing", []radix.Part{radix.PartSquash}, inBatches((*radix.Evaluator).Squash)}.command(&cobra.Command{
		Use:   "squash --key SERVER_KEY --out FILE FILE",
		Short: "Squash the noise of ciphertexts, for threshold decryption",
		Long: `Move ciphertexts to a 128-bit torus, where their noise leaves room for the
flooding of threshold decryption. The result can only be decrypted. The key must
have been made with keygen --with squash.`,
		Example: "  radix-cli squash --key server.key --out squashed.ct r.ct",
	})
}
