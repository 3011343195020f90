package main

import (
	"github.com/mmcloughlin/avo/operand"
)

// differences sets p to the top 23 bits, rounded, of X^degree·words - words.
// The words go on past their end with the first ones negated, so that a load
// which wraps around has a single sign.
func (g *generator) differences() {
	const dropped = 32 - 23
	g.routine("differences", "p *float64, words *uint32, degree int", func() {
		p, words, from := g.param("p"), g.param("words"), g.param("degree")
		own, signs := g.address(words, 0), g.GP64()
		g.LEAQ(g.table(0xffffffff_00000001), signs)
		g.NEGQ(from)
		g.repeat(coefficients/g.lanes, func() {
			index, wraps := g.address(from, 0), g.address(from, 0)
			g.ANDQ(imm(coefficients-1), index)
			g.SHRQ(operand.U8(log2(coefficients)), wraps)
			g.ANDQ(imm(1), wraps)

			x, sign, digit := g.halfVector(), g.halfVector(), g.vector()
			g.VMOVDQU(at(words, 0).Idx(index, 4), x)
			g.VPBROADCASTD(at(signs, 0).Idx(wraps, 4), sign)
			g.VPSIGND(sign, x, x)
			g.VPSUBD(at(own, 0), x, x)
			g.VPADDD(g.pattern(0x00000001_00000001<<(dropped-1)), x, x)
			g.VPSRAD(operand.U8(dropped), x, x)
			g.VCVTDQ2PD(x, digit)
			g.VMOVUPD(digit, at(p, 0))

			g.ADDQ(imm(g.lanes), from)
			g.ADDQ(imm(g.bytes()/2), own)
			g.ADDQ(imm(g.bytes()), p)
		})
	})
}

// accumulate adds p to words, rounded to 64-bit integers with saturation and
// then taken modulo 2³².
func (g *generator) accumulate() {
	g.routine("accumulate", "words *uint32, p *float64", func() {
		words, p := g.param("words"), g.param("p")
		lowest, limit, minusOne := g.load(g.constant(-0x1p63)), g.load(g.constant(0x1p63)), g.load(g.constant(-1))
		coarse := g.load(g.constant(0x1.8p84)) // its last bit is worth 2³²
		g.repeat(coefficients/g.lanes, func() {
			y := g.apply(g.VMAXPD, lowest, at(p, 0))
			g.replaceFrom(y, limit, minusOne)
			// The remainder is exact. If it rounds to 2³¹ it converts to -2³¹,
			// which is the same word.
			x := g.toWords(g.sub(y, g.sub(g.add(y, coarse), coarse)))
			g.VPADDD(at(words, 0), x, x)
			g.VMOVDQU(x, at(words, 0))
			g.ADDQ(imm(g.bytes()/2), words)
			g.ADDQ(imm(g.bytes()), p)
		})
	})
}

// subtractRows takes from sum 8 rows of a keyswitch key, each times a signed
// byte of digits. With each vector it fetches pace more bytes from ahead on,
// which counts from rows.
func (g *generator) subtractRows() {
	const rows = 8
	g.routine("subtractRows", "sum, rows *uint32, words int, digits uint64, ahead, pace int", func() {
		digits, word := g.param("digits"), g.GP64()
		var factors [rows]vector
		for i := range factors {
			factors[i] = g.vector()
			g.MOVQ(digits, word)
			g.MOVBLSX(word.As8(), word.As32())
			g.VMOVD(word.As32(), factors[i].AsX())
			g.VPBROADCASTD(factors[i].AsX(), factors[i])
			g.SHRQ(operand.U8(8), digits)
		}

		sum, stride, vectors := g.param("sum"), g.param("words"), g.param("words")
		g.SHLQ(operand.U8(2), stride)
		g.SHRQ(operand.U8(log2(2*g.lanes)), vectors)
		pairs := [rows / 2]operand.Mem{at(g.param("rows"), 0)}
		for i := 1; i < len(pairs); i++ {
			pairs[i].Base = g.GP64()
			g.LEAQ(pairs[i-1].Idx(stride, 2), pairs[i].Base)
		}
		ahead, pace := g.param("ahead"), g.param("pace")
		g.ADDQ(pairs[0].Base, ahead)

		g.loop(vectors, func() {
			g.PREFETCHT1(at(ahead, 0))
			g.ADDQ(pace, ahead)
			x := g.load(at(sum, 0))
			for i, pair := range pairs {
				g.VPSUBD(g.apply(g.VPMULLD, factors[2*i], pair), x, x)
				g.VPSUBD(g.apply(g.VPMULLD, factors[2*i+1], pair.Idx(stride, 1)), x, x)
				g.ADDQ(imm(g.bytes()), pair.Base)
			}
			g.VMOVUPD(x, at(sum, 0))
			g.ADDQ(imm(g.bytes()), sum)
		})
	})
}

// mulAdd adds c times x to z, modulo 2⁶⁴. The product is made of those of 32-bit halves.
func (g *generator) mulAdd() {
	g.routine("mulAdd", "z, x *uint64, vectors int, c uint64", func() {
		z, x, low, high := g.param("z"), g.param("x"), g.vector(), g.vector()
		g.VMOVQ(g.param("c"), low.AsX())
		g.VPBROADCASTQ(low.AsX(), low)
		g.VPSRLQ(operand.U8(32), low, high)
		g.loop(g.param("vectors"), func() {
			words, cross := g.load(at(x, 0)), g.vector()
			g.VPSRLQ(operand.U8(32), words, cross)
			g.VPADDQ(g.apply(g.VPMULUDQ, cross, low), g.apply(g.VPMULUDQ, words, high), cross)
			g.VPSLLQ(operand.U8(32), cross, cross)
			g.VPADDQ(g.apply(g.VPMULUDQ, words, low), cross, words)
			g.VMOVUPD(g.apply(g.VPADDQ, words, at(z, 0)), at(z, 0))
			g.ADDQ(imm(g.bytes()), z)
			g.ADDQ(imm(g.bytes()), x)
		})
	})
}

// schoolbook sets z to the plain product of two polynomials of 64 words. A window
// slides over y, and meets one word of x for each of several vectors of z. Neither
// set has a fast 64-bit product, so one sum takes the products of the low halves,
// and another those of a low half with a high one.
func (g *generator) schoolbook() {
	const n, group = 64, 4
	g.routine("schoolbook", "z, x, y *uint64", func() {
		padded := func(name string, margin int) operand.Mem {
			from, zero := g.param(name), g.load(g.pattern(0))
			m := g.AllocLocal(8 * (n + 2*margin)).Offset(8 * margin)
			for i := -margin; i < n+margin; i += g.lanes {
				v := zero
				if 0 <= i && i < n {
					v = g.load(at(from, 8*i))
				}
				g.VMOVUPD(v, m.Offset(8*i))
			}
			return m
		}
		x, y, z := padded("x", (group-1)*g.lanes), padded("y", g.lanes), g.param("z")

		for k := 0; k < 2*n; k += group * g.lanes {
			var low, cross [group]vector
			for i := range group {
				low[i], cross[i] = g.load(g.pattern(0)), g.load(g.pattern(0))
			}
			first, last := max(1-g.lanes, k-n+1), min(n-1, k+(group-1)*g.lanes)
			windows, words := g.GP64(), g.GP64()
			g.LEAQ(y.Offset(8*first), windows)
			g.LEAQ(x.Offset(8*(k-first)), words)
			g.repeat(last-first+1, func() {
				window, swapped := g.load(at(windows, 0)), g.vector()
				g.VPSHUFD(operand.U8(0b10_11_00_01), window, swapped)
				for i := range group {
					word := g.cycle(at(words, i*g.bytes()), 1)
					g.VPADDQ(g.apply(g.VPMULUDQ, word, window), low[i], low[i])
					g.VPADDD(g.apply(g.VPMULLD, word, swapped), cross[i], cross[i])
				}
				g.ADDQ(imm(8), windows)
				g.SUBQ(imm(8), words)
			})
			for i := range group {
				high := g.vector()
				g.VPSRLQ(operand.U8(32), cross[i], high)
				g.VPADDQ(cross[i], high, high)
				g.VPSLLQ(operand.U8(32), high, high)
				g.VMOVUPD(g.apply(g.VPADDQ, low[i], high), at(z, 8*k+i*g.bytes()))
			}
		}
	})
}
