package main

import (
	"github.com/radixlut/radixlut/examples/internal/example"
	"github.com/radixlut/radixlut/params"
)

func Example() {
	example.Run(params.InsecureTest, run)
	// Output:
	// sending 300 turns balances of 1000 and 50 into 700 and 350
	// sending 300 turns balances of 20 and 50 into 20 and 50
}
