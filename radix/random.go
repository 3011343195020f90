package radix

import (
	"context"
	"fmt"
	"math/big"

	"github.com/radixlut/radixlut/internal/fanout"
	"github.com/radixlut/radixlut/internal/value"
)

// Random returns count uniform values of type t that the server cannot read. It
// needs [PartRandom].
//
// They are a function of the key, the public seed and the whole request, and are
// those of TFHE-rs. Use each seed once, and let nobody choose among seeds after
// seeing what they give.
func (ev *Evaluator) Random(ctx context.Context, t Type, seed []byte, count int) ([]*Value, error) {
	return ev.RandomBits(ctx, t, t.core().Bits(), seed, count)
}

// RandomBits is [Evaluator.Random] for values with only their low bits random, and
// the others zero.
func (ev *Evaluator) RandomBits(ctx context.Context, t Type, bits int, seed []byte, count int) ([]*Value, error) {
	if err := ev.usable(ctx); err != nil {
		return nil, err
	}
	if err := t.core().Validate(); err != nil {
		return nil, err
	}
	if bits < 0 || bits > t.core().Bits() {
		return nil, fmt.Errorf("%w: %v has room for 0 to %d random bits, not %d", ErrRange, t, t.core().Bits(), bits)
	}
	if most := fanout.MaxBlocks / t.core().Blocks(); count < 0 || count > most {
		return nil, fmt.Errorf("%w: a request is for 0 to %d values of %v, not %d", ErrRange, most, t, count)
	}
	values, err := ev.engine.Random(ctx, t.core(), bits, seed, count)
	return fromCore(values), err
}

// RandomBelow is [Evaluator.Random] for values from 0 to bound-1.
//
// For a bound that is no power of two it scales down a number of about 128 more
// bits, so that the result is within 2⁻¹²⁸ of uniform. That costs a
// multiplication, and such a bound can have up to 960 bits.
func (ev *Evaluator) RandomBelow(ctx context.Context, t Type, bound *big.Int, seed []byte, count int) ([]*Value, error) {
	if err := ev.usable(ctx); err != nil {
		return nil, err
	}
	if bound == nil || bound.Sign() <= 0 {
		return nil, fmt.Errorf("%w: the bound of a random value must be positive, not %v", ErrRange, bound)
	}
	largest := new(big.Int).Sub(bound, big.NewInt(1))
	if _, err := t.core().Digits(largest); err != nil {
		return nil, fmt.Errorf("the largest value below the bound: %w", err)
	}
	if largest.BitLen() < bound.BitLen() {
		return ev.RandomBits(ctx, t, largest.BitLen(), seed, count)
	}
	const mostBits = (value.MaxBits - log2Bias) / 2
	if bound.BitLen() > mostBits {
		return nil, fmt.Errorf("%w: a bound that is no power of two has at most %d bits, not %d", ErrRange, mostBits, bound.BitLen())
	}

	// Compilation may outlive the call, and so the caller's number.
	bound = new(big.Int).Set(bound)
	bits := drawnBits(bound)
	op := operation{name: "RandomBelow " + bound.Text(16), objective: ev.objective, result: t, count: 1}
	op.operands[0].typ = Uint(bits)
	drawn, err := ev.Random(ctx, Uint(bits), seed, count)
	if err != nil {
		return nil, err
	}
	p, err := ev.programs.get(ctx, op, func(c *Circuit, in []Var) {
		wide := Uint(bits + (bound.BitLen()+1)&^1)
		c.Output(in[0].Cast(wide).Mul(c.ConstBig(wide, bound)).Shr(c.Const(U32, int64(bits))).Cast(t))
	})
	if err != nil {
		return nil, err
	}
	rows := make([][]*Value, count)
	for i := range rows {
		rows[i] = []*Value{drawn[i]}
	}
	if rows, err = ev.RunBatch(ctx, p, rows); err != nil {
		return nil, err
	}
	for i, row := range rows {
		drawn[i] = row[0]
	}
	return drawn, nil
}

// A value below a bound is within 2^-log2Bias of uniform.
const log2Bias = 128

// drawnBits returns the least even t for which ⌊y·U/2ᵗ⌋, for y of t uniform bits
// and the bound U, is that close. With e = 2ᵗ mod U its distance is e(U-e)/(U·2ᵗ).
func drawnBits(bound *big.Int) int {
	for t := uint(2); ; t += 2 {
		e := new(big.Int).Lsh(big.NewInt(1), t)
		e.Mod(e, bound)
		e.Mul(e, new(big.Int).Sub(bound, e))
		if e.Lsh(e, log2Bias).Cmp(new(big.Int).Lsh(bound, t)) < 0 {
			return int(t)
		}
	}
}
