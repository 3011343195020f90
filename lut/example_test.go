package lut_test

import (
	"context"
	"fmt"
	"log"

	"github.com/radixlut/radixlut/lut"
	"github.com/radixlut/radixlut/multigpu"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/tfhe"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Square four encrypted values in place, on two devices.
func Example() {
	ctx := context.Background()
	client, server, err := tfhe.GenerateKeys(params.InsecureTest) // params.Default for real data
	check(err)

	first, second := must(multigpu.CPU()), must(multigpu.CPU()) // or cuda.Open
	group := must(multigpu.NewGroup(ctx, server, first, second))
	blocks := must(group.NewBlocks(4))
	for m := range 4 {
		check(blocks.Upload(ctx, m, must(client.Encrypt(m))))
	}

	square := must(lut.NewTable(func(x int) int { return x * x % 16 }))
	lookup := must(lut.New(ctx, group, lut.Spec{Count: 4, Tables: []*lut.Table{square}}))
	check(lookup.Apply(ctx, blocks, blocks))

	for _, c := range must(blocks.Download(ctx, 0, 4)) {
		fmt.Println(must(client.Decrypt(c)))
	}
	for _, c := range []interface{ Close() error }{lookup, blocks, group, first, second} {
		check(c.Close())
	}
	// Output:
	// 0
	// 1
	// 4
	// 9
}

// Multiply two blocks, and split a third into its bits, in one wave.
func ExampleMap() {
	ctx := context.Background()
	client, server, err := tfhe.GenerateKeys(params.InsecureTest)
	check(err)
	cpu := must(multigpu.CPU())
	group := must(multigpu.NewGroup(ctx, server, cpu))

	product := must(lut.NewPairTable(func(x, y int) int { return x * y }))
	bits := must(lut.NewManyTable(func(x int) int { return x >> 1 }, func(x int) int { return x & 1 }))
	spec := lut.Spec{Count: 2, Tables: []*lut.Table{product, bits}, Input: []int{0, 1, 1}}

	in := []*tfhe.Ciphertext{must(client.Encrypt(3)), must(client.Encrypt(2))}
	for _, c := range must(lut.Map(ctx, group, spec, in)) {
		fmt.Println(must(client.Decrypt(c)))
	}
	check(group.Close())
	check(cpu.Close())
	// Output:
	// 6
	// 1
	// 0
}
