package cuda

import (
	"time"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
)

// A schedule decides which launches run a wave on a card. Every choice gives the
// same bytes. docs/kernels.md explains the narrow and the wide kernel, and these words:
//
//   - A tile is 8 ciphertexts, which share a matrix instruction.
//   - A round of the wide kernel rotates one tile on every multiprocessor.
//   - A leg is a run of consecutive steps of a job, which one block takes.
//   - The ring holds the bundles that a narrow launch has built and not yet used.
type schedule struct {
	multiprocessors int
	hopper          bool // whether the multi-bit rotations are Hopper's or the portable ones
	wide            bool // whether the card has room for a wide kernel
	twin            bool // whether it has the kernel that gives a ciphertext two multiprocessors
	watchdog        bool // whether a launch of 2 s would be ended
}

const (
	tile = 8

	// keyswitchBatch is the most ciphertexts in a keyswitch launch. Their digits
	// take about as much memory as L2 keeps.
	keyswitchBatch = 1536

	// A block of the keyswitch multiplies this many tiles by this many strips of the key.
	keyswitchTiles, keyswitchStrips = 16, 4

	// Starting and ending a leg takes a block as long as this many of its steps. A
	// step of the keyswitch is one slab of the key. Past maxLegs, a finer cut saves
	// less than it costs.
	keyswitchLegCost = 5
	wideLegCost      = 0.4
	maxLegs          = 24

	narrowLimit = 128 // the most ciphertexts in a narrow launch
	twinCard    = 96  // the fewest multiprocessors for a twin launch
	quads       = 256 // a spectrum, in groups of four frequencies
	bundleBytes = 64 << 10

	// The ring is at most ringBytes, so that it stays in L2. That is two steps of the
	// largest launch, and up to maxRingDepth steps of a smaller one.
	ringBytes     = 2 * narrowLimit * bundleBytes
	maxRingDepth  = 8
	countersBytes = maxRingDepth * 256 // Counters in kernels/wave.cuh

	restingBytes    = 2 * scheme.N * 4     // the digits of a ciphertext between two legs
	remainderBytes  = 4 * scheme.N / lanes // what centres the keyswitch of a ciphertext
	doublePolyBytes = 16 * scheme.N
	squashPolys     = 3 // in a ciphertext of the squashing ring
)

// These are the times of one step on an H200, from BenchmarkGPUKernels.
const (
	twinTime = 2000 * time.Nanosecond

	// A narrow step takes at least the time of one ciphertext's transforms. Building
	// bundles adds time for each ciphertext: buildApartTime on multiprocessors that do
	// nothing else, or buildBesideTime on top of narrowSharedTime on those that rotate.
	narrowLeastTime  = 2530 * time.Nanosecond
	buildApartTime   = 44 * time.Nanosecond
	buildBesideTime  = 9 * time.Nanosecond
	narrowSharedTime = 3170 * time.Nanosecond

	wideRoundTime = 28400 * time.Nanosecond

	classicAloneTime = 3000 * time.Nanosecond // one ciphertext on a multiprocessor
	classicPairTime  = 4750 * time.Nanosecond // two ciphertexts on a multiprocessor

	// A step of squashing takes a base time for each launch. Each ciphertext adds work, which
	// the multiprocessors share.
	squashBaseTime     = 24 * time.Microsecond
	squashClassicTime  = 63 * time.Microsecond
	squashMultiBitTime = 239 * time.Microsecond

	squashSoloTime = 78 * time.Microsecond // for any number of ciphertexts
)

// The portable kernels take this many times as long as Hopper's, in full launches on an H200.
const (
	portableNarrowFactor = 1.55
	portableWideFactor   = 1.15
)

// A whole keyswitch with the default key takes a base time, and more for each lookup.
const (
	keyswitchBaseTime   = 16 * time.Microsecond
	keyswitchLookupTime = 120 * time.Nanosecond
)

// scaled returns the time on this card's kernels of what takes t on Hopper's.
func (s schedule) scaled(t time.Duration, portableFactor float64) time.Duration {
	if s.hopper {
		return t
	}
	return time.Duration(float64(t) * portableFactor)
}

// narrowWidth returns the ciphertexts in a full narrow launch.
func (s schedule) narrowWidth() int { return min(narrowLimit, s.multiprocessors) }

// wideWidth returns the ciphertexts in a round.
func (s schedule) wideWidth() int { return tile * s.multiprocessors }

// wideCount returns how many of count ciphertexts go to the wide kernel. What is
// left over from full rounds goes to the narrow one if that is quicker. After a round, it
// must also fit one launch.
func (s schedule) wideCount(count, steps int) int {
	rest := count % s.wideWidth()
	switch {
	case !s.wide:
		return 0
	case rest < count && rest > s.narrowWidth():
		return count
	case s.wideTime(count-rest, steps)+s.narrowTime(rest)*time.Duration(steps) <= s.wideTime(count, steps):
		return count - rest
	}
	return count
}

// wideTime returns the time of all steps of count ciphertexts in the wide kernel.
func (s schedule) wideTime(count, steps int) time.Duration {
	_, _, length := s.wideShape(count, steps)
	return time.Duration(length * float64(s.scaled(wideRoundTime, portableWideFactor)))
}

// wideShape plans the wide launches of count ciphertexts. The first whole of them
// run in uncut rounds. The others, which are the last full round and the remainder,
// are cut into legs so that no multiprocessor idles. length is the total time, in steps.
func (s schedule) wideShape(count, steps int) (whole, legs int, length float64) {
	if count > s.wideWidth() {
		rounds := count/s.wideWidth() - 1
		legs, length = s.cut(device.CeilDiv(count, tile)-rounds*s.multiprocessors, steps, wideLegCost)
		if legs > 1 {
			return rounds * s.wideWidth(), legs, float64(rounds*steps) + length
		}
	}
	return count, 1, float64(device.CeilDiv(count, s.wideWidth()) * steps)
}

// cut returns the number of legs for each job that ends all jobs soonest, and their
// time in steps. Every job has the given steps, a multiprocessor takes one leg at a
// time, and each leg after its first costs legCost steps more.
func (s schedule) cut(jobs, steps int, legCost float64) (legs int, length float64) {
	for n := 1; n <= min(steps, maxLegs); n++ {
		turns := device.CeilDiv(jobs*n, s.multiprocessors)
		if t := float64(turns)*(float64(steps)/float64(n)+legCost) - legCost; n == 1 || t < length {
			legs, length = n, t
		}
	}
	return legs, length
}

// narrowTime returns the time of one step of count ciphertexts, in full narrow launches
// and one for the remainder. Launches of equal size measure no faster.
func (s schedule) narrowTime(count int) time.Duration {
	launch := func(n int) time.Duration {
		switch {
		case s.twinned(n):
			return twinTime
		case s.buildsApart(n):
			return max(narrowLeastTime, time.Duration(n)*buildApartTime)
		}
		return narrowSharedTime + time.Duration(n)*buildBesideTime
	}
	total := time.Duration(count/s.narrowWidth()) * launch(s.narrowWidth())
	if rest := count % s.narrowWidth(); rest > 0 {
		total += launch(rest)
	}
	return s.scaled(total, portableNarrowFactor)
}

// A narrowShape is how a narrow launch uses the card. Block i rotates ciphertext i, or half
// of ciphertext i/2 in a twin launch. Each block from firstBuilder on builds quadsPerBlock
// quads of all bundles. The ring holds depth steps.
type narrowShape struct {
	twin                                       bool
	blocks, depth, firstBuilder, quadsPerBlock int
}

// twinned reports whether a narrow launch of count ciphertexts gives each two multiprocessors.
// That is no quicker if they must build too, and on a smaller card the builders would not keep up.
func (s schedule) twinned(count int) bool {
	return s.twin && s.multiprocessors >= twinCard && s.buildsApart(2*count)
}

// buildsApart reports whether the builders get multiprocessors of their own, when so many
// blocks rotate. They do if those are at most half of a full launch.
func (s schedule) buildsApart(rotors int) bool { return 2*rotors <= s.narrowWidth() }

func (s schedule) narrowShape(count int) narrowShape {
	shape := narrowShape{depth: min(ringBytes/(count*bundleBytes), maxRingDepth)}
	rotors := count
	if shape.twin = s.twinned(count); shape.twin {
		rotors *= 2
	}
	if s.buildsApart(rotors) {
		shape.firstBuilder = rotors
	}
	// A power of two divides evenly among the builder warps.
	shape.quadsPerBlock = 2
	for shape.firstBuilder+quads/shape.quadsPerBlock > s.multiprocessors {
		shape.quadsPerBlock *= 2
	}
	shape.blocks = max(rotors, shape.firstBuilder+quads/shape.quadsPerBlock)
	return shape
}

func (l *layout) Scratch(count int) int {
	switch l.shape.Method() {
	case scheme.BySwitching:
		return device.CeilDiv(min(count, keyswitchBatch), tile) * tile * (l.shape.Rows() + remainderBytes)
	case scheme.ByMultiBit:
		bytes := min(ringBytes, min(count, narrowLimit)*maxRingDepth*bundleBytes)
		if l.wide && count > l.wideWidth() {
			bytes = max(bytes, 2*l.wideWidth()*restingBytes)
		}
		return countersBytes + bytes
	case scheme.BySquashing:
		// An accumulator, a product, and the digits of each level. A solo launch has
		// under three times as many ciphertexts, and only their accumulators.
		return min(count, l.squashBatch()) * (2 + l.shape.Gadget.Levels) * squashPolys * doublePolyBytes
	}
	return 0
}

// squashBlocks returns the blocks of a squashing launch, which are all that fit the card at once.
func (l *layout) squashBlocks() int { return 2 * l.multiprocessors }

// squashBatch returns the most ciphertexts that the whole card squashes together: a polynomial
// for each block, in whole tiles if there are that many. Only a classic key allows a larger
// launch, which gives each ciphertext a multiprocessor of its own.
func (l *layout) squashBatch() int {
	most := max(1, l.squashBlocks()/squashPolys)
	return max(most/tile*tile, min(most, tile))
}

func (l *layout) Width() int {
	switch m := l.shape.Method(); {
	case m == scheme.BySquashing && l.shape.GroupBits == 1:
		return l.multiprocessors
	case m == scheme.BySquashing:
		return l.squashBatch()
	case m == scheme.ByClassic:
		return 2 * l.multiprocessors
	case m == scheme.ByMultiBit && !l.wide:
		return l.narrowWidth()
	}
	return l.wideWidth()
}

// launchLimits returns the most ciphertexts of count that one launch may rotate, and
// the most steps that it may take if it squashes.
//
// A display's watchdog ends a launch after 2 s, and the context with it. The slowest
// multiprocessors do two f64 operations a cycle. At 1 GHz and with the default keys, that
// is 0.3 s for a round, less for the Width of the other kernels, and 0.2 s for 16 steps
// of squashing, whose work grows with its levels.
func (l *layout) launchLimits(count int) (ciphertexts, squashSteps int) {
	switch {
	case l.watchdog:
		return l.Width(), max(1, 64/l.shape.Gadget.Levels)
	case l.shape.Method() == scheme.BySquashing:
		return l.Width(), l.shape.Steps()
	}
	return count, l.shape.Steps()
}

// Cost takes every card for an H200 with its own number of multiprocessors. The worker
// corrects that by the card's [device.Pace].
func (l *layout) Cost(count int) time.Duration {
	var step time.Duration
	switch turns := time.Duration(device.CeilDiv(count, l.multiprocessors)); l.shape.Method() {
	case scheme.BySwitching:
		return keyswitchBaseTime + time.Duration(count)*keyswitchLookupTime
	case scheme.ByMultiBit:
		steps := l.shape.Steps()
		wide := l.wideCount(count, steps)
		return l.wideTime(wide, steps) + l.narrowTime(count-wide)*time.Duration(steps)
	case scheme.ByClassic:
		step = turns/2*classicPairTime + turns%2*classicAloneTime
	case scheme.BySquashing:
		step = time.Duration(count/l.Width())*l.squashTime(l.Width()) + l.squashTime(count%l.Width())
	}
	return step * time.Duration(l.shape.Steps())
}

// squashTime returns the time of one step of a squashing launch.
func (l *layout) squashTime(count int) time.Duration {
	each := squashMultiBitTime
	switch {
	case count == 0:
		return 0
	case count > l.squashBatch():
		return squashSoloTime
	case l.shape.GroupBits == 1:
		each = squashClassicTime
	}
	return squashBaseTime + time.Duration(count)*each/time.Duration(l.multiprocessors)
}
