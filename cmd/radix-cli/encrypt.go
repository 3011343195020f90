package main

import (
	"errors"
	"fmt"
	"iter"
	"math/big"

	"github.com/spf13/cobra"

	"github.com/radixlut/radixlut/internal/text"
	"github.com/radixlut/radixlut/radix"
)

func newEncrypt() *cobra.Command {
	var (
		keyName, out string
		typ          radix.Type
	)
	cmd := &cobra.Command{
		Use:   "encrypt --key CLIENT_KEY --type TYPE --out FILE [--] [VALUE...]",
		Short: "Encrypt values into a ciphertext file",
		Long: `Encrypt values into a ciphertext file. With no VALUE, read one a line from stdin.

An integer is decimal, or starts with 0x, 0b or 0o, and may have a sign and _
between its digits. A bool is true or false.`,
		Example: `  radix-cli encrypt --key keys/client.key --type u64 --out a.ct 40 0xff 1_000
  radix-cli encrypt --key keys/client.key --type i8 --out b.ct -- -5
  radix-cli encrypt --key keys/client.key --type u32 --out c.ct < column.txt`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return encrypt(keyName, out, typ, stdinRows([]radix.Type{typ}, "encrypting"))
			}
			return encrypt(keyName, out, typ, argumentRows(args, typ))
		},
	}
	addPath(cmd, &keyName, "key", "CLIENT_KEY", "the client key")
	addType(cmd, &typ, "bool, or uN or iN for an even N from 2 to 2048")
	addPath(cmd, &out, "out", "FILE", "the ciphertext file to write")
	markRequired(cmd, "key", "type", "out")
	return cmd
}

func argumentRows(args []string, t radix.Type) iter.Seq2[[]*big.Int, error] {
	return func(yield func([]*big.Int, error) bool) {
		p := startProgress("encrypting", len(args))
		defer p.stop()
		for i, arg := range args {
			n, err := text.ParseValue(arg, t)
			if err != nil {
				err = fmt.Errorf("value %d: %w", i+1, err)
			}
			if !yield([]*big.Int{n}, err) {
				return
			}
			p.step()
		}
	}
}

func encrypt(keyName, out string, t radix.Type, rows iter.Seq2[[]*big.Int, error]) error {
	client, err := loadKey(keyName, radix.ReadClientKey)
	if err != nil {
		return err
	}
	lists, err := createLists(out)
	if err != nil {
		return err
	}
	empty := true
	for row, err := range rows {
		if err != nil {
			return err
		}
		v, err := radix.EncryptBig(client, t, row[0])
		if err != nil {
			return err
		}
		if err := lists[0].Write(v); err != nil {
			return err
		}
		empty = false
	}
	if empty {
		return errors.New("stdin has no values; give them one a line, or as arguments")
	}
	return commitLists(lists)
}
