// Query looks an encrypted key up in the server's own table. The server learns
// neither the key, nor the answer, nor whether there was one.
package main

import (
	"context"
	"fmt"
	"math/big"

	"github.com/radixlut/radixlut/examples/internal/example"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func main() { example.Run(params.Default, run) }

var catalogue = []struct{ item, price int64 }{{1001, 250}, {1002, 1999}, {2040, 75}, {3117, 48000}, {5000, 1}, {7777, 640}}

// priceOf has the table as constants, so only the query is an input.
func priceOf(c *radix.Circuit) {
	var items, prices []*big.Int
	for _, entry := range catalogue {
		items, prices = append(items, big.NewInt(entry.item)), append(prices, big.NewInt(entry.price))
	}
	c.Output(c.Match(c.Input(radix.U16), items, radix.U32, prices))
}

func run(ctx context.Context, client *radix.ClientKey, ev *radix.Evaluator) error {
	program, err := radix.Compile(client.Params(), priceOf)
	if err != nil {
		return err
	}
	for _, item := range []uint16{3117, 3118} {
		answer, err := ev.Run(ctx, program, radix.Encrypt(client, item))
		if err != nil {
			return err
		}

		price, err := radix.Decrypt[uint32](client, answer[0])
		if err != nil {
			return err
		}
		found, err := radix.Decrypt[bool](client, answer[1])
		if err != nil {
			return err
		}
		fmt.Printf("item %d: found %t, price %d\n", item, found, price)
	}
	return nil
}
