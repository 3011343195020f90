package main

import (
	"github.com/radixlut/radixlut/examples/internal/example"
	"github.com/radixlut/radixlut/params"
)

func Example() {
	example.Run(params.InsecureTest, run)
	// Output:
	// item 3117: found true, price 48000
	// item 3118: found false, price 0
}
