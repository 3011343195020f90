// Transfer moves encrypted amounts between encrypted balances. The server learns
// neither, nor whether a transfer went through.
package main

import (
	"context"
	"fmt"

	"github.com/radixlut/radixlut/examples/internal/example"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func main() { example.Run(params.Default, run) }

// transfer moves the amount if the sender has it, and otherwise nothing.
func transfer(c *radix.Circuit) {
	from, to, amount := c.Input(radix.U64), c.Input(radix.U64), c.Input(radix.U64)
	moved := amount.ZeroUnless(from.Ge(amount))
	c.Output(from.Sub(moved), to.Add(moved))
}

func run(ctx context.Context, client *radix.ClientKey, ev *radix.Evaluator) error {
	program, err := radix.Compile(client.Params(), transfer, radix.ForThroughput)
	if err != nil {
		return err
	}

	orders := []struct{ from, to, amount uint64 }{{1000, 50, 300}, {20, 50, 300}}
	var rows [][]*radix.Value
	for _, o := range orders {
		rows = append(rows, []*radix.Value{radix.Encrypt(client, o.from), radix.Encrypt(client, o.to), radix.Encrypt(client, o.amount)})
	}

	// Transfers between different accounts are independent, so they are one batch.
	balances, err := ev.RunBatch(ctx, program, rows)
	if err != nil {
		return err
	}

	for i, o := range orders {
		from, err := radix.Decrypt[uint64](client, balances[i][0])
		if err != nil {
			return err
		}
		to, err := radix.Decrypt[uint64](client, balances[i][1])
		if err != nil {
			return err
		}
		fmt.Printf("sending %d turns balances of %d and %d into %d and %d\n", o.amount, o.from, o.to, from, to)
	}
	return nil
}
