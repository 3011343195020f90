package radix_test

import (
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/radixlut/radixlut/radix"
)

// A model is an operation in math/big. Its name is that of a method of both
// radix.Var and radix.Evaluator.
type model struct {
	name string
	// operands and results have a letter each: t for the type under test, b for
	// a bool, n for a shift amount, c for a count.
	operands, results string
	exact             func(t radix.Type, x []*big.Int) []*big.Int // before wrapping
}

func kind(letter rune, t radix.Type) radix.Type {
	return map[rune]radix.Type{'t': t, 'b': radix.Bool, 'n': radix.U8, 'c': radix.U32}[letter]
}

func (m model) want(t radix.Type, x []*big.Int) []*big.Int {
	results := m.exact(t, x)
	for i, letter := range m.results {
		results[i] = wrap(results[i], kind(letter, t))
	}
	return results[:len(m.results)]
}

func num(n int) *big.Int { return big.NewInt(int64(n)) }

func nums(x ...*big.Int) []*big.Int { return x }

func flag01(b bool) *big.Int {
	if b {
		return num(1)
	}
	return num(0)
}

func wrap(n *big.Int, t radix.Type) *big.Int {
	modulus := new(big.Int).Lsh(num(1), uint(t.Bits()))
	r := new(big.Int).Mod(n, modulus)
	if t.Signed() && r.Bit(t.Bits()-1) == 1 {
		r.Sub(r, modulus)
	}
	return r
}

// draw returns an edge value or a random one.
func draw(rng *rand.Rand, t radix.Type) *big.Int {
	n := num(rng.IntN(3) - 1)
	switch rng.IntN(6) {
	case 0:
	case 1:
		n.Add(n, new(big.Int).Lsh(num(1), uint(t.Bits()-1)))
	default:
		for i := range 1 + rng.IntN(2*t.Bits()) {
			n.SetBit(n, i, rng.UintN(2))
		}
	}
	return wrap(n, t)
}

func arithmetic(name, results string, f func(z, x, y *big.Int) *big.Int) model {
	return model{name, "tt", results, func(t radix.Type, x []*big.Int) []*big.Int {
		z := f(new(big.Int), x[0], x[1])
		return nums(z, flag01(wrap(z, t).Cmp(z) != 0))
	}}
}

func monadic(name string, f func(z, x *big.Int) *big.Int) model {
	return model{name, "t", "t", func(_ radix.Type, x []*big.Int) []*big.Int { return nums(f(new(big.Int), x[0])) }}
}

func division(name, results string, first int) model {
	return model{name, "tt", results, func(_ radix.Type, x []*big.Int) []*big.Int {
		if x[1].Sign() == 0 {
			return nums(num(-(x[0].Sign() | 1)), x[0])[first:]
		}
		return nums(new(big.Int).QuoRem(x[0], x[1], new(big.Int)))[first:]
	}}
}

func comparison(name string, signs ...int) model {
	return model{name, "tt", "b", func(_ radix.Type, x []*big.Int) []*big.Int {
		return nums(flag01(slices.Contains(signs, x[0].Cmp(x[1]))))
	}}
}

// movement has bit i of the result come from bit from(i, n, width) of x.
func movement(name, operands string, from func(i, n, w int) int) model {
	return model{name, operands, "t", func(t radix.Type, x []*big.Int) []*big.Int {
		z := new(big.Int)
		for i := range t.Bits() {
			if k := from(i, int(x[len(x)-1].Int64()), t.Bits()); k >= 0 {
				z.SetBit(z, i, x[0].Bit(k))
			}
		}
		return nums(z)
	}}
}

func run(name string, leading bool, bit uint) model {
	return model{name, "t", "c", func(t radix.Type, x []*big.Int) []*big.Int {
		n := 0
		for ; n < t.Bits() && (leading && x[0].Bit(t.Bits()-1-n) == bit || !leading && x[0].Bit(n) == bit); n++ {
		}
		return nums(num(n))
	}}
}

func logarithm(_ radix.Type, x []*big.Int) []*big.Int {
	return nums(num(max(0, x[0].Sign()*(x[0].BitLen()-1))), flag01(x[0].Sign() > 0))
}

var models = []model{
	arithmetic("Add", "t", (*big.Int).Add), arithmetic("Sub", "t", (*big.Int).Sub), arithmetic("Mul", "t", (*big.Int).Mul),
	monadic("Neg", (*big.Int).Neg), monadic("Abs", (*big.Int).Abs),
	division("Div", "t", 0), division("Rem", "t", 1), division("DivRem", "tt", 0),
	arithmetic("AddOverflow", "tb", (*big.Int).Add), arithmetic("SubOverflow", "tb", (*big.Int).Sub), arithmetic("MulOverflow", "tb", (*big.Int).Mul),
	arithmetic("And", "t", (*big.Int).And), arithmetic("Or", "t", (*big.Int).Or), arithmetic("Xor", "t", (*big.Int).Xor),
	monadic("Not", (*big.Int).Not),
	movement("Shl", "tn", func(i, n, _ int) int { return i - n }),
	movement("Shr", "tn", func(i, n, _ int) int { return i + n }),
	movement("Rotl", "tn", func(i, n, w int) int { return (i + w - n%w) % w }),
	movement("Rotr", "tn", func(i, n, w int) int { return (i + n) % w }),
	movement("Reverse", "t", func(i, _, w int) int { return w - 1 - i }),
	comparison("Eq", 0), comparison("Ne", -1, 1), comparison("Lt", -1), comparison("Le", -1, 0), comparison("Gt", 1), comparison("Ge", 0, 1),
	arithmetic("Min", "t", func(_, x, y *big.Int) *big.Int { return slices.MinFunc(nums(x, y), (*big.Int).Cmp) }),
	arithmetic("Max", "t", func(_, x, y *big.Int) *big.Int { return slices.MaxFunc(nums(x, y), (*big.Int).Cmp) }),
	{"Select", "btt", "t", func(_ radix.Type, x []*big.Int) []*big.Int { return nums(x[2-x[0].Sign()]) }},
	{"Swap", "btt", "tt", func(_ radix.Type, x []*big.Int) []*big.Int { return nums(x[1+x[0].Sign()], x[2-x[0].Sign()]) }},
	{"ZeroUnless", "tb", "t", func(_ radix.Type, x []*big.Int) []*big.Int { return nums(new(big.Int).Mul(x[0], x[1])) }},
	run("LeadingZeros", true, 0), run("LeadingOnes", true, 1), run("TrailingZeros", false, 0), run("TrailingOnes", false, 1),
	{"OnesCount", "t", "c", func(t radix.Type, x []*big.Int) []*big.Int {
		n := 0
		for i := range t.Bits() {
			n += int(x[0].Bit(i))
		}
		return nums(num(n))
	}},
	{"Ilog2", "t", "c", logarithm},
	{"CheckedIlog2", "t", "cb", logarithm},
}
