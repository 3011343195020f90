// Package simd has the hot loops of a lookup in vector instructions.
//
// Each routine gives the bits of the portable code in packages fft and scheme,
// apart from the sign of a zero. The assembly is written by tools/asm, and
// docs/cpu.md describes the design.
package simd

import (
	"os"
	"strings"
	"sync/atomic"
)

// A Level is the routines for one instruction set. The nil Level stands for the
// portable code, and has only String, Forward, ForwardDouble, InverseDouble and MulAdd.
type Level struct {
	name   string
	lanes  int
	tables func() *tables

	forward, forwardDigits, inverse, inverseTimesRoot func(p, twiddles *float64)

	bundle       func(spectra *float64, degrees *uint16, count int, key *float64, pace int, exponent *uint16, powers *uint64)
	multiply     func(spectra, key *float64)
	differences  func(p *float64, words *uint32, degree int)
	accumulate   func(words *uint32, p *float64)
	subtractRows func(sum, rows *uint32, words int, digits uint64, ahead, pace int)
	mulAdd       func(z, x *uint64, vectors int, c uint64)
	schoolbook   func(z, x, y *uint64)

	forwardLevel, inverseLevel func(apart, adjacent, twiddles *float64, period int)
	multiplyDoubles            func(product, digits, key *float64, stride, pairs int, monomials *float64)
}

func (l *Level) String() string {
	if l == nil {
		return "portable"
	}
	return l.name
}

// Lanes returns the number of frequencies in a vector.
func (l *Level) Lanes() int { return l.lanes }

// Levels returns the levels that this machine and this build can run, from the
// portable code up.
func Levels() []*Level { return append([]*Level{nil}, supported()...) }

var active atomic.Pointer[Level]

func init() { active.Store(choose(Levels(), os.Getenv("RADIXLUT_SIMD"))) }

// choose returns the level with a name, or else the best.
func choose(levels []*Level, name string) *Level {
	for _, l := range levels {
		if strings.EqualFold(name, l.String()) {
			return l
		}
	}
	return levels[len(levels)-1]
}

// Active returns the level in use: the best, unless the environment variable
// RADIXLUT_SIMD names a lower one.
func Active() *Level { return active.Load() }

// Use makes l the active level until restore is called. It lets one machine test
// every level.
func Use(l *Level) (restore func()) {
	before := active.Swap(l)
	return func() { active.Store(before) }
}
