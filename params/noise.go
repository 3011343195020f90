package params

import (
	"errors"
	"fmt"
	"math"
	"sort"
)

// ErrNoise reports an input too noisy for a lookup to keep its failure bound.
var ErrNoise = errors.New("too much noise for a lookup")

// log2FailureBound bounds the probability that one lookup reads the wrong box.
// Whoever sees decrypted results learns the key from failures, so this is a
// security parameter.
const log2FailureBound = -128

// Noise is the noise model of a set: the variance that each stage adds, on the
// unit torus.
type Noise struct {
	Fresh         float64 // a secret-key encryption
	Bootstrap     float64 // the whole noise of a lookup's output
	Keyswitch     float64
	ModulusSwitch float64

	halfBox float64 // the error at which a lookup fails
}

// Noise returns the noise model of s.
//
// Its bootstrap variance is that of TFHE-rs, which is above what this engine
// produces, so it also covers blocks that come from there.
func (s Set) Noise() Noise { return s.Values().noise() }

// Admit returns nil if a lookup may read a combination Σ cᵢ·xᵢ of independent
// bootstrap outputs with Σ cᵢ² = squaredNorm, and [ErrNoise] if that would fail
// with a probability above 2⁻¹²⁸.
//
// Blocks that may be correlated count as one, with the sum of their absolute
// coefficients.
func (s Set) Admit(squaredNorm float64) error {
	if err := s.Validate(); err != nil {
		return err
	}
	if squaredNorm >= 0 && squaredNorm <= float64(s.s.maxNorm) {
		return nil
	}
	return fmt.Errorf("%w: its variance is %g times a bootstrap's, and %v allows %d", ErrNoise, squaredNorm, s, s.s.maxNorm)
}

// Log2Failure returns log₂ of the probability that a lookup fails on an input
// of the given squared 2-norm, if the errors are Gaussian.
func (n Noise) Log2Failure(squaredNorm float64) float64 {
	variance := squaredNorm*n.Bootstrap + n.Keyswitch + n.ModulusSwitch
	return math.Log2(math.Erfc(n.halfBox / math.Sqrt(2*variance)))
}

// maxNorm returns the largest squared norm within the failure bound, or -1. It
// is an integer so that the last bit of Erfc, which differs between platforms,
// never decides whether a program compiles.
func (n Noise) maxNorm() int {
	return sort.Search(1<<20, func(norm int) bool { return n.Log2Failure(float64(norm)) > log2FailureBound }) - 1
}

func (v Values) noise() Noise {
	var (
		k, n    = float64(v.GLWEDimension), float64(v.PolynomialSize)
		steps   = float64(v.LWEDimension) / float64(v.GroupingFactor)
		subsets = math.Exp2(float64(v.GroupingFactor))
		glwe    = tUniformVariance(v.GLWENoiseLog)
		// The engine rounds each word of the keyswitch key to 32 bits.
		lwe = tUniformVariance(v.LWENoiseLog) + (1+float64(v.LWEDimension)/2)*0x1p-64/12

		ks   = gadget{v.KeyswitchBaseLog, v.KeyswitchLevels}
		pbs  = gadget{v.BootstrapBaseLog, v.BootstrapLevels}
		rows = float64(pbs.levels) * (k + 1)
		// TFHE-rs's empirical fit to the error of its f64 transform, for g = 4.
		transform = 0.00855 * math.Exp2(float64(2*(pbs.baseLog-53))) *
			math.Pow(rows, 1.00715) * math.Pow(k, 1.90759) * math.Pow(n, 2.90759)
	)
	return Noise{
		Fresh:         glwe,
		Bootstrap:     steps * (subsets*rows*n*pbs.digitVariance()*glwe + (1+k*n/2)*pbs.roundingVariance() + transform),
		Keyswitch:     k * n * (float64(ks.levels)*ks.digitVariance()*lwe + ks.roundingVariance()/2),
		ModulusSwitch: (steps*(1-1/subsets) + 1) / (12 * 4 * n * n),
		halfBox:       1 / float64(4*v.MessageModulus*v.CarryModulus),
	}
}

func tUniformVariance(boundLog int) float64 {
	return (math.Exp2(float64(2*boundLog+1)) + 1) / 6 * 0x1p-128
}

// A gadget writes the top baseLog·levels bits of a word as signed digits.
type gadget struct{ baseLog, levels int }

func (g gadget) digitVariance() float64 { return (math.Exp2(float64(2*g.baseLog)) + 2) / 12 }

func (g gadget) roundingVariance() float64 { return math.Exp2(float64(-2*g.baseLog*g.levels)) / 12 }
