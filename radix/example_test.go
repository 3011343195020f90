package radix_test

import (
	"context"
	"fmt"
	"log"
	"math/big"
	"slices"

	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

// The examples use a set without any security, so that they run quickly. Real
// data needs params.Default.
var set = params.InsecureTest

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func open() (*radix.ClientKey, *radix.Evaluator) {
	client, server, err := radix.GenerateKeys(set)
	check(err)
	ev, err := radix.NewEvaluator(server)
	check(err)
	return client, ev
}

func Example() {
	client, server, err := radix.GenerateKeys(set)
	check(err)

	// Without radix.On, the evaluator computes on the CPU.
	ev, err := radix.NewEvaluator(server)
	check(err)
	defer func() { check(ev.Close()) }()

	sum, err := ev.Add(context.Background(), radix.Encrypt(client, uint64(40)), radix.Encrypt(client, uint64(2)))
	check(err)
	n, err := radix.Decrypt[uint64](client, sum)
	check(err)
	fmt.Println(n)
	// Output: 42
}

func ExampleCompile() {
	transfer, err := radix.Compile(params.Default, func(c *radix.Circuit) {
		from, to, amount := c.Input(radix.U64), c.Input(radix.U64), c.Input(radix.U64)
		moved := from.Ge(amount).Select(amount, c.Const(radix.U64, 0))
		c.Output(from.Sub(moved), to.Add(moved))
	}, radix.ForThroughput)
	check(err)

	// A program can be tried in the clear, with no key.
	balances, err := transfer.Simulate(big.NewInt(100), big.NewInt(5), big.NewInt(30))
	check(err)
	fmt.Println(transfer.Inputs(), balances)
	// Output: [u64 u64 u64] [70 35]
}

func ExampleEncryptBig() {
	client, _, err := radix.GenerateKeys(set)
	check(err)

	address, err := radix.EncryptBig(client, radix.Uint(160), new(big.Int).Lsh(big.NewInt(1), 159))
	check(err)
	n, err := radix.DecryptBig(client, address)
	check(err)
	fmt.Printf("%v %#x\n", address.Type(), n)
	// Output: u160 0x8000000000000000000000000000000000000000
}

func ExampleEvaluator_RunBatch() {
	client, ev := open()
	defer func() { check(ev.Close()) }()

	// The limit is public, and can differ from row to row.
	capped, err := radix.Compile(set, func(c *radix.Circuit) {
		c.Output(c.Min(c.Input(radix.U8), c.ClearInput(radix.U8)))
	}, radix.ForThroughput)
	check(err)

	results, err := ev.RunBatch(context.Background(), capped, [][]*radix.Value{
		{radix.Encrypt(client, uint8(200)), radix.Clear(uint8(100))},
		{radix.Encrypt(client, uint8(7)), radix.Clear(uint8(50))},
	})
	check(err)
	for _, row := range results {
		fmt.Println(radix.Decrypt[uint8](client, row[0]))
	}
	// Output:
	// 100 <nil>
	// 7 <nil>
}

func ExampleEvaluator_Stream() {
	client, ev := open()
	defer func() { check(ev.Close()) }()

	negative, err := radix.Compile(set, func(c *radix.Circuit) {
		c.Output(c.Input(radix.I8).Lt(c.Const(radix.I8, 0)))
	})
	check(err)

	rows := func(yield func([]*radix.Value) bool) {
		for n := int8(-1); n <= 1 && yield([]*radix.Value{radix.Encrypt(client, n)}); n++ {
		}
	}
	for results, err := range ev.Stream(context.Background(), negative, rows) {
		check(err)
		fmt.Println(radix.Decrypt[bool](client, results[0]))
	}
	// Output:
	// true <nil>
	// false <nil>
	// false <nil>
}

func ExampleEvaluator_SumOf() {
	client, ev := open()
	defer func() { check(ev.Close()) }()

	votes := []*radix.Value{radix.Encrypt(client, true), radix.Encrypt(client, false), radix.Encrypt(client, true)}
	ayes, err := ev.SumOf(context.Background(), radix.U16, slices.Values(votes))
	check(err)
	fmt.Println(radix.Decrypt[uint16](client, ayes))
	// Output: 2 <nil>
}

func ExampleVar_Map() {
	root, err := radix.Compile(params.Default, func(c *radix.Circuit) {
		c.Output(c.Input(radix.U8).Map(radix.Uint(4), func(v int) *big.Int {
			return new(big.Int).Sqrt(big.NewInt(int64(v)))
		}))
	})
	check(err)
	fmt.Println(root.Simulate(big.NewInt(200)))
	// Output: [14] <nil>
}
