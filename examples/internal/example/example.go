// Package example is the set-up that the examples share.
package example

import (
	"context"
	"errors"
	"log"

	"github.com/radixlut/radixlut/cuda"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

// Run makes a key set and an evaluator on every GPU, or else on the CPU, and
// calls body. It exits on an error.
//
// One process holds both keys here. In a deployment the client key stays with
// the owner of the data, and only the server key reaches the evaluator.
func Run(set params.Set, body func(context.Context, *radix.ClientKey, *radix.Evaluator) error) {
	log.SetFlags(0)
	if err := run(set, body); err != nil {
		log.Fatal(err)
	}
}

func run(set params.Set, body func(context.Context, *radix.ClientKey, *radix.Evaluator) error) (err error) {
	var opts []radix.Option
	gpus, err := cuda.OpenAll()
	switch {
	case err == nil:
		log.Println("computing on", gpus)
		opts = append(opts, radix.On(gpus...))
	case errors.Is(err, cuda.ErrNoDevice), errors.Is(err, cuda.ErrDriver), errors.Is(err, cuda.ErrUnsupported):
		log.Println("computing on the CPU:", err)
	default:
		return err
	}
	defer func() {
		for _, gpu := range gpus {
			err = errors.Join(err, gpu.Close())
		}
	}()

	client, server, err := radix.GenerateKeys(set)
	if err != nil {
		return err
	}
	ev, err := radix.NewEvaluator(server, opts...)
	if err != nil {
		return err
	}
	return errors.Join(body(context.Background(), client, ev), ev.Close())
}
