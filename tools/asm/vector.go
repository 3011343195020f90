package main

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The sizes of package fft.
const (
	coefficients = 2048
	points       = coefficients / 2
	imaginary    = 8 * points // bytes from a real part to its imaginary part
	polyBytes    = 8 * coefficients
)

// A width is an instruction set.
type width struct {
	name      string
	lanes     int // of 64 bits
	registers int
}

var (
	avx2   = width{"AVX2", 4, 16}
	avx512 = width{"AVX512", 8, 32}
)

func (w width) bytes() int { return 8 * w.lanes }

// A generator emits the routines of one width. This file has all that differs
// between the two.
type generator struct {
	*build.Context
	width
	labels int
	tables map[string]operand.Mem
}

type vector = reg.VecVirtual

// A point is a vector of complex numbers.
type point struct{ re, im vector }

// routine emits a function, which takes integers and pointers.
func (g *generator) routine(name, parameters string, body func()) {
	g.Function(name + g.name)
	g.Pragma("noescape")
	g.SignatureExpr("func(" + parameters + ")")
	body()
	g.VZEROUPPER()
	g.RET()
}

func (g *generator) param(name string) reg.Register { return g.Load(g.Param(name), g.GP64()) }

func at(base reg.Register, offset int) operand.Mem { return operand.Mem{Base: base, Disp: offset} }

func imm(n int) operand.Constant { return operand.U32(n) }

func log2(n int) int { return bits.Len(uint(n)) - 1 }

// address returns a new register that holds base + offset.
func (g *generator) address(base reg.Register, offset int) reg.Register {
	r := g.GP64()
	g.LEAQ(at(base, offset), r)
	return r
}

// loop runs body until counter, which is positive, has run down.
func (g *generator) loop(counter reg.Register, body func()) {
	g.labels++
	label := fmt.Sprint("loop", g.labels)
	g.Label(label)
	body()
	g.DECQ(counter)
	g.JNZ(operand.LabelRef(label))
}

func (g *generator) repeat(n int, body func()) {
	if n == 1 {
		body()
		return
	}
	counter := g.GP64()
	g.MOVQ(imm(n), counter)
	g.loop(counter, body)
}

// table returns read-only memory that holds words.
func (g *generator) table(words ...uint64) operand.Mem {
	key := fmt.Sprint(words)
	if _, ok := g.tables[key]; !ok {
		g.tables[key] = g.StaticGlobal(fmt.Sprint("table", len(g.tables)))
		g.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, word := range words {
			g.AppendDatum(operand.U64(word))
		}
	}
	return g.tables[key]
}

// pattern returns a vector in memory with word in each lane.
func (g *generator) pattern(word uint64) operand.Mem {
	return g.table(slices.Repeat([]uint64{word}, g.lanes)...)
}

func (g *generator) constant(x float64) operand.Mem { return g.pattern(math.Float64bits(x)) }

func (g *generator) vector() vector {
	if g.width == avx512 {
		return g.ZMM()
	}
	return g.YMM()
}

// halfVector returns a register of as many 32-bit lanes as a vector has lanes.
func (g *generator) halfVector() vector {
	if g.width == avx512 {
		return g.YMM()
	}
	return g.XMM()
}

// load returns a new register with a copy of a register or of memory.
func (g *generator) load(from operand.Op) vector {
	v := g.vector()
	g.VMOVUPD(from, v)
	return v
}

// apply returns the result of an instruction with two sources, x and then y in
// the order of arithmetic, in a new register.
func (g *generator) apply(instruction func(...operand.Op), x vector, y operand.Op) vector {
	v := g.vector()
	instruction(y, x, v)
	return v
}

func (g *generator) add(x vector, y operand.Op) vector { return g.apply(g.VADDPD, x, y) }
func (g *generator) sub(x vector, y operand.Op) vector { return g.apply(g.VSUBPD, x, y) }
func (g *generator) mul(x vector, y operand.Op) vector { return g.apply(g.VMULPD, x, y) }

func (g *generator) loadPoint(m operand.Mem) point {
	return point{g.load(m), g.load(m.Offset(imaginary))}
}

func (g *generator) storePoint(z point, m operand.Mem) {
	g.VMOVUPD(z.re, m)
	g.VMOVUPD(z.im, m.Offset(imaginary))
}

// cycle returns a vector that repeats the n numbers at m.
func (g *generator) cycle(m operand.Mem, n int) vector {
	v := g.vector()
	switch {
	case n == 1:
		g.VBROADCASTSD(m, v)
	case n == g.lanes:
		g.VMOVUPD(m, v)
	case g.width == avx2:
		g.VBROADCASTF128(m, v)
	case n == 2:
		g.VBROADCASTF64X2(m, v)
	default:
		g.VBROADCASTF64X4(m, v)
	}
	return v
}

// Rounding modes, with the inexact exception suppressed.
const (
	toEven operand.U8 = 8 + iota
	down
)

func (g *generator) round(mode operand.U8, v vector) {
	if g.width == avx512 {
		g.VRNDSCALEPD(mode, v, v)
	} else {
		g.VROUNDPD(mode, v, v)
	}
}

// replaceFrom sets the lanes of v that are limit or more to value.
func (g *generator) replaceFrom(v vector, limit, value operand.Op) {
	const greaterOrEqual = operand.U8(0x1d)
	if g.width == avx512 {
		mask := g.K()
		g.VCMPPD(greaterOrEqual, limit, v, mask)
		g.VBLENDMPD(value, v, mask, v)
		return
	}
	mask := g.vector()
	g.VCMPPD(greaterOrEqual, limit, v, mask)
	g.VBLENDVPD(mask, value, v, v)
}

// toWords rounds v to 32-bit integers, ties to even.
func (g *generator) toWords(v vector) vector {
	words := g.halfVector()
	if g.width == avx512 {
		g.VCVTPD2DQ(v, words)
	} else {
		g.VCVTPD2DQY(v, words)
	}
	return words
}

// A shuffle rearranges the lanes of two vectors, which it consumes.
type shuffle func(a, b vector) (vector, vector)

// zipper returns the shuffle that takes lanes from a and b in turn.
func (g *generator) zipper() shuffle {
	if g.width == avx512 {
		return g.permuter(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15)
	}
	return func(a, b vector) (vector, vector) { return g.swapHalves(g.swapNeighbours(a, b)) }
}

// unzipper returns the inverse of zipper's shuffle.
func (g *generator) unzipper() shuffle {
	if g.width == avx512 {
		return g.permuter(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15)
	}
	return func(a, b vector) (vector, vector) { return g.swapNeighbours(g.swapHalves(a, b)) }
}

func (g *generator) permuter(from ...uint64) shuffle {
	first, second := g.load(g.table(from[:g.lanes]...)), g.load(g.table(from[g.lanes:]...))
	return func(a, b vector) (vector, vector) {
		c := g.load(a)
		g.VPERMT2PD(b, first, c)
		g.VPERMT2PD(b, second, a)
		return c, a
	}
}

func (g *generator) swapNeighbours(a, b vector) (vector, vector) {
	return g.apply(g.VUNPCKLPD, a, b), g.apply(g.VUNPCKHPD, a, b)
}

func (g *generator) swapHalves(a, b vector) (vector, vector) {
	low, high := g.vector(), g.vector()
	g.VPERM2F128(operand.U8(0x20), b, a, low)
	g.VPERM2F128(operand.U8(0x31), b, a, high)
	return low, high
}

// zipPairs and unzipPairs are those shuffles on pairs of lanes.
func (g *generator) zipPairs(a, b vector) (vector, vector) {
	if g.width == avx512 {
		return g.permuter(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15)(a, b)
	}
	return g.swapHalves(a, b)
}

func (g *generator) unzipPairs(a, b vector) (vector, vector) {
	if g.width == avx512 {
		return g.permuter(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15)(a, b)
	}
	return g.swapHalves(a, b)
}
