package params

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"
)

// validate checks that v has the shape the transform and the kernels are
// written for, is as secure as its name says, and keeps the failure bound.
func (v Values) validate() error {
	squashes := v.Squashing != Ring{}
	switch {
	case v.GLWEDimension != 1 || v.PolynomialSize != 2048:
		return errors.New("the ring must have k = 1 and N = 2048")
	case v.MessageModulus != 4 || v.CarryModulus != 4:
		return errors.New("a block must have 2 message bits and 2 carry bits")
	case v.Bootstrap.Levels != 1 || v.Bootstrap.BaseLog != map[int]int{1: 23, 4: 22}[v.GroupingFactor] || v.Bootstrap.BaseLog == 0:
		return errors.New("the bootstrap must have one level: of 23 bits if classic, or of 22 with groups of 4")
	case v.LWEDimension <= 0 || v.LWEDimension%v.GroupingFactor != 0:
		return fmt.Errorf("n = %d is not a positive multiple of the grouping factor", v.LWEDimension)
	case !v.Keyswitch.fits(7, 30) || !v.Casting.fits(7, 30) || !v.Packing.Gadget.fits(7, 30):
		return errors.New("keyswitch digits must fit a signed byte, and span at most 30 bits")
	case v.Packing.GLWEDimension < 1 || v.Packing.PolynomialSize < 16 || bits.OnesCount(uint(v.Packing.PolynomialSize)) != 1:
		return errors.New("the packing ring's size must be a power of two, from 16 on")
	case squashes && (v.Squashing.GLWEDimension != 2 || v.Squashing.PolynomialSize != 2048 || !v.Squashing.Gadget.fits(30, 120)):
		return errors.New("the squashing ring must have k = 2 and N = 2048, and digits of at most 30 bits")
	case !v.LWENoise.valid() || !v.GLWENoise.valid() || !v.PublicKeyNoise.valid() || !v.Packing.Noise.valid() ||
		squashes && (!v.Squashing.Noise.valid() || v.Squashing.Noise.BoundLog == 0):
		return errors.New("each noise needs a bound from 2^1 to 2^61, or else a standard deviation")
	case v.MaxNoiseLevel < 1:
		return errors.New("the noise level must be at least 1")
	case v.secure() == strings.Contains(v.Name, "insecure"):
		return errors.New(`the name must contain "insecure" exactly when a noise is under the security curve`)
	}
	if worst := v.noise().worstFailure(float64(v.MaxNoiseLevel * v.MaxNoiseLevel)); worst > log2FailureBound {
		return fmt.Errorf("a lookup can fail with probability 2^%.1f, above 2^%d", worst, log2FailureBound)
	}
	return nil
}

func (g Gadget) fits(digitBits, allBits int) bool {
	return g.BaseLog >= 1 && g.Levels >= 1 && g.BaseLog <= digitBits && g.BaseLog*g.Levels <= allBits
}

// valid also keeps a Gaussian sample under 2⁵¹, which its sampler needs.
func (d Distribution) valid() bool {
	if d.BoundLog == 0 {
		return d.StdDev > 0 && d.StdDev < 0x1p-17
	}
	return d.StdDev == 0 && d.BoundLog >= 1 && d.BoundLog <= 61
}

func (v Values) secure() bool {
	return v.LWENoise.hides(v.LWEDimension, 64) &&
		v.GLWENoise.hides(v.GLWEDimension*v.PolynomialSize, 64) &&
		v.PublicKeyNoise.hides(v.PolynomialSize, 64) &&
		v.Packing.Noise.hides(v.Packing.dimension(), 64) &&
		(v.Squashing == Ring{} || v.Squashing.Noise.hides(v.Squashing.dimension(), 128))
}

func (r Ring) dimension() int { return r.GLWEDimension * r.PolynomialSize }

// hides reports whether d is on or above the 132-bit curve for a binary key of
// the given length. For TUniform noise that is TFHE-rs's fit to the lattice
// estimator; for Gaussian noise, the line through its published sets.
func (d Distribution) hides(dimension, wordBits int) bool {
	if d.BoundLog == 0 {
		return math.Log2(d.StdDev) >= 2.6573-0.02489146*float64(dimension)
	}
	return float64(d.BoundLog) >= float64(wordBits)-0.025167785*float64(dimension)+4.100671
}
