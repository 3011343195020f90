package params

import (
	"errors"
	"fmt"
	"strings"
)

// validate checks that v has the shape the transform and the kernels are
// written for, is as secure as its name says, and keeps the failure bound.
func (v Values) validate() error {
	switch {
	case v.GLWEDimension != 1 || v.PolynomialSize != 2048:
		return errors.New("the ring must have k = 1 and N = 2048")
	case v.MessageModulus != 4 || v.CarryModulus != 4:
		return errors.New("a block must have 2 message bits and 2 carry bits")
	case v.GroupingFactor != 4 || v.BootstrapBaseLog != 22 || v.BootstrapLevels != 1:
		return errors.New("the bootstrap must take groups of 4 bits and one level of 22 bits")
	case v.LWEDimension <= 0 || v.LWEDimension%v.GroupingFactor != 0:
		return fmt.Errorf("n = %d is not a positive multiple of the grouping factor", v.LWEDimension)
	case v.KeyswitchBaseLog < 1 || v.KeyswitchBaseLog > 7 || v.KeyswitchLevels < 1 || v.KeyswitchBaseLog*v.KeyswitchLevels > 30:
		return errors.New("keyswitch digits must fit a signed byte, and span at most 30 bits")
	case v.LWENoiseLog < 1 || v.LWENoiseLog > 61 || v.GLWENoiseLog < 1 || v.GLWENoiseLog > 61:
		return errors.New("noise bounds must be from 2^1 to 2^61")
	case v.MaxNoiseLevel < 1:
		return errors.New("the noise level must be at least 1")
	case v.secure() == strings.Contains(v.Name, "insecure"):
		return errors.New(`the name must contain "insecure" exactly when the noise is under the security curve`)
	case v.noise().maxNorm() < v.MaxNoiseLevel*v.MaxNoiseLevel:
		return fmt.Errorf("a lookup at noise level %d fails more often than 2^%d", v.MaxNoiseLevel, log2FailureBound)
	}
	return nil
}

// secure reports whether both keys lie on or above the 132-bit curve that
// TFHE-rs fitted to the lattice estimator, for TUniform noise modulo 2⁶⁴.
func (v Values) secure() bool {
	onCurve := func(dimension, noiseLog int) bool {
		return float64(noiseLog) >= 64-0.025167785*float64(dimension)+4.100671
	}
	return onCurve(v.LWEDimension, v.LWENoiseLog) && onCurve(v.GLWEDimension*v.PolynomialSize, v.GLWENoiseLog)
}
