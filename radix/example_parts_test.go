package radix_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"os"

	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func openWith(parts ...radix.Part) (*radix.ClientKey, *radix.Evaluator) {
	client, server, err := radix.GenerateKeys(set)
	check(err)
	server, err = server.With(client, parts...)
	check(err)
	ev, err := radix.NewEvaluator(server)
	check(err)
	return client, ev
}

func ExamplePublicKey_Encrypt() {
	client, ev := openWith(radix.PartPublic)
	defer func() { check(ev.Close()) }()
	public, err := radix.NewPublicKey(client)
	check(err)

	// The sender has no secret. The server must trust it to encrypt honestly.
	list, err := public.Encrypt(radix.Clear(uint8(250)), radix.Clear(true))
	check(err)

	in := list.Values()
	bid, err := ev.ZeroUnless(context.Background(), in[0], in[1])
	check(err)
	fmt.Println(radix.Decrypt[uint8](client, bid))
	// Output: 250 <nil>
}

func ExampleProgram_Rerandomized() {
	client, ev := openWith(radix.PartRerandomize)
	defer func() { check(ev.Close()) }()
	enough, err := radix.Compile(set, func(c *radix.Circuit) { c.Output(c.Input(radix.U8).Ge(c.Const(radix.U8, 100))) })
	check(err)

	// Senders must not know the nonce when they encrypt.
	nonce := []byte(rand.Text())
	out, err := ev.Run(context.Background(), enough.Rerandomized(nonce), radix.Encrypt(client, uint8(250)))
	check(err)
	fmt.Println(radix.Decrypt[bool](client, out[0]))
	// Output: true <nil>
}

func ExampleEvaluator_Compress() {
	client, ev := openWith(radix.PartCompression)
	defer func() { check(ev.Close()) }()
	ctx := context.Background()

	list, err := ev.Compress(ctx, radix.Encrypt(client, uint16(40)), radix.Encrypt(client, false))
	check(err)
	var file bytes.Buffer
	_, err = list.WriteTo(&file)
	check(err)

	// Its values can be computed on, or decrypted, as they are.
	list, err = radix.ReadCompressedList(&file)
	check(err)
	stored := list.Values()
	sum, err := ev.Add(ctx, stored[0], radix.Clear(uint16(2)))
	check(err)
	fmt.Println(radix.Decrypt[uint16](client, sum))
	fmt.Println(radix.Decrypt[bool](client, stored[1]))
	// Output:
	// 42 <nil>
	// false <nil>
}

func ExampleEvaluator_RandomBelow() {
	client, ev := openWith(radix.PartRandom)
	defer func() { check(ev.Close()) }()

	// The seed is public, and must never be used again.
	for v, err := range ev.RandomBelow(context.Background(), radix.U8, big.NewInt(8), []byte("round 1"), 1) {
		check(err)
		n, err := radix.Decrypt[uint8](client, v)
		check(err)
		fmt.Println(n < 8)
	}
	// Output: true
}

// The squashing key is so large that it is best left in its file.
func ExampleOpenServerKey() {
	client, _, err := radix.GenerateKeys(params.InsecureTestClassic)
	check(err)
	file, err := os.CreateTemp("", "server.key")
	check(err)
	defer func() { check(errors.Join(file.Close(), os.Remove(file.Name()))) }()
	_, err = client.WriteServerKey(file, radix.PartSquash)
	check(err)

	server, err := radix.OpenServerKey(file)
	check(err)
	ev, err := radix.NewEvaluator(server)
	check(err)
	defer func() { check(ev.Close()) }()

	squashed, err := ev.Squash(context.Background(), radix.Encrypt(client, int8(-7)))
	check(err)
	fmt.Println(server.Parts())
	fmt.Println(radix.Decrypt[int8](client, squashed[0]))
	// Output:
	// [squash]
	// -7 <nil>
}
