// Auction finds the winner of a sealed-bid auction, who pays the second-highest
// bid. The server learns no bid, and the results reveal only that price.
package main

import (
	"context"
	"fmt"

	"github.com/radixlut/radixlut/examples/internal/example"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func main() { example.Run(params.Default, run) }

// A standing is the outcome among some of the bidders.
type standing struct{ winner, best, second radix.Var }

// auction takes the bids of n bidders, numbered from first. It is a knockout, so
// its depth grows with log n. The earlier bidder wins a tie.
func auction(c *radix.Circuit, first, n int) standing {
	if n == 1 {
		return standing{c.Const(radix.U8, int64(first)), c.Input(radix.U16), c.Const(radix.U16, 0)}
	}
	early, late := auction(c, first, n/2), auction(c, first+n/2, n-n/2)
	outbid := late.best.Gt(early.best)
	best, beaten := outbid.Swap(early.best, late.best)
	return standing{outbid.Select(late.winner, early.winner), best, c.Max(beaten, outbid.Select(late.second, early.second))}
}

func run(ctx context.Context, client *radix.ClientKey, ev *radix.Evaluator) error {
	var bids []*radix.Value
	for _, bid := range []uint16{1200, 3100, 2750, 900, 2990} {
		bids = append(bids, radix.Encrypt(client, bid))
	}

	program, err := radix.Compile(client.Params(), func(c *radix.Circuit) {
		result := auction(c, 0, len(bids))
		c.Output(result.winner, result.second)
	})
	if err != nil {
		return err
	}
	results, err := ev.Run(ctx, program, bids...)
	if err != nil {
		return err
	}

	winner, err := radix.Decrypt[uint8](client, results[0])
	if err != nil {
		return err
	}
	price, err := radix.Decrypt[uint16](client, results[1])
	if err != nil {
		return err
	}
	fmt.Printf("bidder %d wins and pays %d\n", winner, price)
	return nil
}
