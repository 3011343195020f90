package main

import (
	"github.com/radixlut/radixlut/examples/internal/example"
	"github.com/radixlut/radixlut/params"
)

func Example() {
	example.Run(params.InsecureTest, run)
	// Output:
	// bidder 1 wins and pays 2990
}
