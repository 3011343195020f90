package cuda

import (
	"time"

	"github.com/radixlut/radixlut/internal/scheme"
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

// Times of one step on an H200, from BenchmarkGPUKernels.
const (
	// A narrow launch takes the time of one ciphertext's transforms, or that of
	// building the bundles: apart from the rotors up to half a launch, and beside
	// them after that.
	narrowLeastTime  = 2430 * time.Nanosecond
	buildApartTime   = 50 * time.Nanosecond // for each ciphertext
	buildBesideTime  = 12 * time.Nanosecond
	narrowSharedTime = 2850 * time.Nanosecond // what comes on top of the last

	wideRoundTime = 31300 * time.Nanosecond // of a tile on every multiprocessor

	classicAloneTime = 3000 * time.Nanosecond // of one ciphertext on a multiprocessor
	classicPairTime  = 4750 * time.Nanosecond // of two

	squashClassicTime  = 100 * time.Microsecond
	squashMultiBitTime = 450 * time.Microsecond
)

// Times of a whole keyswitch with the default key.
const (
	keyswitchBaseTime   = 30 * time.Microsecond
	keyswitchLookupTime = 160 * time.Nanosecond
)

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func (s schedule) narrowWidth() int { return min(narrowLimit, s.multiprocessors) }

func (s schedule) wideWidth() int { return tile * s.multiprocessors }

// wideCount returns how many of count ciphertexts take the wide kernel: whole
// rounds, and the rest too if narrow launches would take longer than a round.
func (s schedule) wideCount(count int) int {
	if !s.hopper {
		return 0
	}
	rest := count % s.wideWidth()
	if s.narrowTime(rest) > wideRoundTime {
		return count
	}
	return count - rest
}

// narrowTime is that of full launches, and one for the rest. That measures no
// slower than launches of equal size.
func (s schedule) narrowTime(count int) time.Duration {
	launch := func(n time.Duration) time.Duration {
		return max(narrowLeastTime, min(n*buildApartTime, narrowSharedTime+n*buildBesideTime))
	}
	total := time.Duration(count/s.narrowWidth()) * launch(time.Duration(s.narrowWidth()))
	if rest := count % s.narrowWidth(); rest > 0 {
		total += launch(time.Duration(rest))
	}
	return total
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

// squashBytes is the accumulator of one squashing block.
const squashBytes = 3 * scheme.N * 16

func (l *layout) Scratch(count int) int {
	switch l.method() {
	case switching:
		return ceilDiv(min(count, keyswitchBatch), tile) * tile * l.shape.Rows()
	case multiBit:
		return countersBytes + min(ringBytes, min(count, narrowLimit)*maxRingDepth*bundleBytes)
	case squashing:
		return min(count, l.multiprocessors) * squashBytes
	}
	return 0
}

func (l *layout) Width() int {
	switch m := l.method(); {
	case m == squashing:
		return l.multiprocessors
	case m == classic:
		return 2 * l.multiprocessors
	case m == multiBit && !l.hopper:
		return l.narrowWidth()
	}
	return l.wideWidth()
}

// Cost takes every card for an H200 with its own number of multiprocessors.
func (l *layout) Cost(count int) time.Duration {
	var step time.Duration
	switch turns := time.Duration(ceilDiv(count, l.multiprocessors)); l.method() {
	case switching:
		return keyswitchBaseTime + time.Duration(count)*keyswitchLookupTime
	case multiBit:
		wide := l.wideCount(count)
		step = time.Duration(ceilDiv(wide, l.wideWidth()))*wideRoundTime + l.narrowTime(count-wide)
	case classic:
		step = turns/2*classicPairTime + turns%2*classicAloneTime
	case squashing:
		step = turns * squashMultiBitTime
		if l.shape.GroupBits == 1 {
			step = turns * squashClassicTime
		}
	}
	return step * time.Duration(l.shape.Steps())
}
