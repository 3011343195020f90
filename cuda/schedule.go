package cuda

import (
	"time"

	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/params"
)

// A schedule decides how a card runs a wave. Every choice gives the same bytes.
type schedule struct {
	multiprocessors int
	hopper          bool
}

const (
	tile = 8 // ciphertexts in a matrix instruction, and in a block of the wide kernel

	// keyswitchBatch bounds the digits held at once, to about what L2 keeps.
	keyswitchBatch = 1536

	narrowLimit = 128 // ciphertexts in one narrow launch
	quads       = 256 // groups of four frequencies, which builders share out
	bundleBytes = 64 << 10

	// The ring holds as many steps as fit ringBytes, so that it stays in L2, but
	// two at least.
	ringBytes     = 2 * narrowLimit * bundleBytes
	maxRingDepth  = 8
	countersBytes = maxRingDepth * 256
)

// Times of the default set on an H100. docs/performance.md has the method.
const (
	narrowBaseTime   = 550 * time.Microsecond // of a narrow launch
	narrowLookupTime = 3 * time.Microsecond   // for each ciphertext in it
	wideRoundTime    = 6 * time.Millisecond   // of a tile on every multiprocessor
)

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func (s schedule) narrowWidth() int { return min(narrowLimit, s.multiprocessors) }

func (s schedule) Width() int {
	if s.hopper {
		return tile * s.multiprocessors
	}
	return s.narrowWidth()
}

// wideCount returns how many of count ciphertexts take the wide kernel: whole
// rounds, and the rest too if narrow launches would take longer than a round.
func (s schedule) wideCount(count int) int {
	if !s.hopper {
		return 0
	}
	rest := count % s.Width()
	if s.narrowTime(rest) > wideRoundTime {
		return count
	}
	return count - rest
}

func (s schedule) narrowTime(count int) time.Duration {
	return time.Duration(ceilDiv(count, s.narrowWidth()))*narrowBaseTime + time.Duration(count)*narrowLookupTime
}

// nextNarrow returns the size of the next narrow launch, out of count. The
// launches get about the same number of tiles.
func (s schedule) nextNarrow(count int) int {
	share := ceilDiv(count, ceilDiv(count, s.narrowWidth()))
	return min(ceilDiv(share, tile)*tile, s.narrowWidth(), count)
}

// A narrowShape is how one narrow launch uses the card.
type narrowShape struct {
	blocks, depth, firstProducer, quadsPerBlock int
}

// narrowShape keeps the building of bundles off the multiprocessors that
// rotate, as long as those are at most half.
func (s schedule) narrowShape(count int) narrowShape {
	shape := narrowShape{depth: min(ringBytes/(count*bundleBytes), maxRingDepth)}
	if 2*count <= s.narrowWidth() {
		shape.firstProducer = count
	}
	// A power of two divides evenly among the builder warps.
	shape.quadsPerBlock = 2
	for shape.firstProducer+quads/shape.quadsPerBlock > s.multiprocessors {
		shape.quadsPerBlock *= 2
	}
	shape.blocks = max(count, shape.firstProducer+quads/shape.quadsPerBlock)
	return shape
}

func (l *layout) Scratch(count int) int {
	digits := ceilDiv(min(count, keyswitchBatch), tile) * tile * l.slabs * slabRows
	ring := countersBytes + min(ringBytes, count*maxRingDepth*bundleBytes)
	return max(digits, ring)
}

// Cost takes every card for an H100 with its own number of multiprocessors.
func (l *layout) Cost(count int) time.Duration {
	wide := l.wideCount(count)
	total := time.Duration(ceilDiv(wide, l.Width()))*wideRoundTime + l.narrowTime(count-wide)
	return total * time.Duration(l.steps) / time.Duration(scheme.Steps(params.Default))
}
