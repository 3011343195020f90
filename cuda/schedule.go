package cuda

import (
	"time"

	"github.com/radixlut/radixlut/internal/device"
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

	// A block of the keyswitch takes so many tiles of ciphertexts, and strips of the key.
	keyswitchTiles, keyswitchStrips = 16, 4

	// What it costs a block to start and end a part of its work, in the time of a
	// slab or of a step. Past maxParts, cutting finer gains less than that.
	keyswitchStartSlabs = 5
	legStartSteps       = 0.4
	maxParts            = 24

	narrowLimit = 128 // ciphertexts in one narrow launch
	quads       = 256 // groups of four frequencies, which builders share out
	bundleBytes = 64 << 10

	// The ring holds as many steps as fit ringBytes, so that it stays in L2, but
	// two at least.
	ringBytes     = 2 * narrowLimit * bundleBytes
	maxRingDepth  = 8
	countersBytes = maxRingDepth * 256
)

// Times of one step on an H100 or an H200, from BenchmarkGPUKernels.
const (
	// A narrow launch takes the time of one ciphertext's transforms, or that of
	// building the bundles: apart from the rotors up to half a launch, and beside
	// them after that.
	narrowLeastTime  = 2430 * time.Nanosecond
	buildApartTime   = 50 * time.Nanosecond // for each ciphertext
	buildBesideTime  = 12 * time.Nanosecond
	narrowSharedTime = 2850 * time.Nanosecond // what comes on top of the last

	wideRoundTime = 29500 * time.Nanosecond // of a tile on every multiprocessor, at the power cap
	widePartTime  = 27600 * time.Nanosecond // on fewer, at the full clock

	classicAloneTime = 3000 * time.Nanosecond // of one ciphertext on a multiprocessor
	classicPairTime  = 4750 * time.Nanosecond // of two

	squashClassicTime  = 100 * time.Microsecond
	squashMultiBitTime = 450 * time.Microsecond
)

// Times of a whole keyswitch with the default key.
const (
	keyswitchBaseTime   = 30 * time.Microsecond
	keyswitchLookupTime = 120 * time.Nanosecond
)

func (s schedule) narrowWidth() int { return min(narrowLimit, s.multiprocessors) }

func (s schedule) wideWidth() int { return tile * s.multiprocessors }

// wideCount returns how many of count ciphertexts take the wide kernel. The others
// take narrow launches: a wave for which those are quicker than a round, or what is
// left after full rounds if the quickest launch holds it.
func (s schedule) wideCount(count int) int {
	switch rest := count % s.wideWidth(); {
	case !s.hopper, count == rest && s.narrowTime(count) <= widePartTime:
		return 0
	case s.narrowTime(rest) <= narrowLeastTime:
		return count - rest
	}
	return count
}

// wideShape returns how many of count ciphertexts are rotated whole, into how many
// legs the others are cut, and the time of it all in steps. Those others are the
// last full round and what is left over.
func (s schedule) wideShape(count, steps int) (whole, legs int, length float64) {
	rounds := max(count/s.wideWidth()-1, 0)
	if legs, length = s.cut(device.CeilDiv(count, tile)-rounds*s.multiprocessors, steps, legStartSteps); legs == 1 || count <= s.wideWidth() {
		return count, 1, float64(device.CeilDiv(count, s.wideWidth()) * steps)
	}
	return rounds * s.wideWidth(), legs, float64(rounds*steps) + length
}

// cut returns into how many parts jobs of some steps are best cut, when each
// multiprocessor takes a part at a time, and the time that gives in steps. start is
// what a part costs beyond its steps.
func (s schedule) cut(jobs, steps int, start float64) (parts int, length float64) {
	for n := 1; n <= min(steps, maxParts); n++ {
		turns := device.CeilDiv(jobs*n, s.multiprocessors)
		if t := float64(turns)*(float64(steps)/float64(n)+start) - start; n == 1 || t < length {
			parts, length = n, t
		}
	}
	return parts, length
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

const (
	restingBytes = 2 * scheme.N * 4  // the digits of a ciphertext between two legs
	squashBytes  = 3 * scheme.N * 16 // the accumulator of a squashing block
)

func (l *layout) Scratch(count int) int {
	switch l.shape.Method() {
	case scheme.BySwitching:
		return device.CeilDiv(min(count, keyswitchBatch), tile) * tile * l.shape.Rows()
	case scheme.ByMultiBit:
		bytes := min(ringBytes, min(count, narrowLimit)*maxRingDepth*bundleBytes)
		if l.hopper && count > l.wideWidth() {
			bytes = max(bytes, 2*l.wideWidth()*restingBytes)
		}
		return countersBytes + bytes
	case scheme.BySquashing:
		return min(count, l.multiprocessors) * squashBytes
	}
	return 0
}

func (l *layout) Width() int {
	switch m := l.shape.Method(); {
	case m == scheme.BySquashing:
		return l.multiprocessors
	case m == scheme.ByClassic:
		return 2 * l.multiprocessors
	case m == scheme.ByMultiBit && !l.hopper:
		return l.narrowWidth()
	}
	return l.wideWidth()
}

// Cost takes every card for an H200 with its own number of multiprocessors.
func (l *layout) Cost(count int) time.Duration {
	var step time.Duration
	switch turns := time.Duration(device.CeilDiv(count, l.multiprocessors)); l.shape.Method() {
	case scheme.BySwitching:
		return keyswitchBaseTime + time.Duration(count)*keyswitchLookupTime
	case scheme.ByMultiBit:
		wide := l.wideCount(count)
		_, _, length := l.wideShape(wide, l.shape.Steps())
		return time.Duration(length*float64(wideRoundTime)) + l.narrowTime(count-wide)*time.Duration(l.shape.Steps())
	case scheme.ByClassic:
		step = turns/2*classicPairTime + turns%2*classicAloneTime
	case scheme.BySquashing:
		step = turns * squashMultiBitTime
		if l.shape.GroupBits == 1 {
			step = turns * squashClassicTime
		}
	}
	return step * time.Duration(l.shape.Steps())
}
