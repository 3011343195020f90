package eval

import (
	"fmt"
	"slices"

	"github.com/radixlut/radixlut/internal/arith"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/value"
	"github.com/radixlut/radixlut/params"
)

// A Program is a compiled circuit, with the set whose noise model admitted it.
type Program struct {
	*arith.Program
	Params params.Set

	// Divisors are the clear inputs that must not be zero.
	Divisors []int
}

// work returns the lookups of one row, plus one so that every row counts.
func (p *Program) work() int { return p.Plan.Cost().Lookups + 1 }

// slots returns the blocks that one row takes on a device: those of the plan,
// and then its results side by side, so that one copy fetches them.
func (p *Program) slots() int { return max(1, p.Plan.Slots+len(p.Plan.Results)) }

// suits returns nil if p can run under the keys of owner.
func (p *Program) suits(owner scheme.Owner) error {
	if p.Params != owner.Params {
		return fmt.Errorf("%w: the program was compiled for %v, and the evaluator has %v", scheme.ErrWrongKey, p.Params, owner)
	}
	return nil
}

// check returns nil if p can run on row under the keys of owner.
func (p *Program) check(owner scheme.Owner, row []*value.Value) error {
	if err := p.suits(owner); err != nil {
		return err
	}
	if len(row) != len(p.Inputs) {
		return fmt.Errorf("%w: %d values for a program that takes %d", arith.ErrOperand, len(row), len(p.Inputs))
	}
	for i, v := range row {
		switch err, in := v.Check(owner), p.Inputs[i]; {
		case err != nil:
			return fmt.Errorf("input %d: %w", i, err)
		case v.Type() != value.TypeOf(in.Type):
			return fmt.Errorf("input %d: %w: the value is %v, and the program takes %v", i, arith.ErrType, v.Type(), in.Type)
		case in.Clear && v.Digits() == nil:
			return fmt.Errorf("input %d: %w: the value is encrypted, and the program takes a clear %v", i, arith.ErrType, in.Type)
		}
	}
	for _, i := range p.Divisors {
		if slices.Max(row[i].Digits()) == 0 {
			return fmt.Errorf("input %d: %w", i, arith.ErrDivideByZero)
		}
	}
	return nil
}
