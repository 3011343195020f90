package params

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The compute figures are those that TFHE-rs 1.7 publishes for its sets. The
// others were worked out from the same formulas, apart from this code.
func TestModelMatchesPublishedFigures(t *testing.T) {
	log2Sigma := func(variance float64) float64 { return math.Log2(variance) / 2 }
	for set, want := range map[Set][]float64{
		Default:         {-13.770, -11.345, -9.913, -134.345},
		Classic:         {-14.827, -11.015, -9.871, -129.581},
		ClassicGaussian: {-14.997, -10.798, -9.913, -128.597},
	} {
		n := set.Noise()
		got := []float64{log2Sigma(n.Bootstrap), log2Sigma(n.Keyswitch), log2Sigma(n.ModulusSwitch), n.Log2Failure(25)}
		assert.InDeltaSlice(t, want, got, 0.001, "%v", set)
	}
	for set, want := range map[Set][]float64{
		Default: {-47.79, -42.29, -11.02, -8.29, -13.69, -64.34, -132.96},
		Classic: {-47.79, -42.29, -11.02, -8.29, -14.75, -63.37, -129.275},
	} {
		n := set.Noise()
		got := []float64{
			log2Sigma(n.Fresh), log2Sigma(n.PublicKey), log2Sigma(n.Casting), log2Sigma(n.Packing),
			log2Sigma(n.Unpacked), log2Sigma(n.Squashed), n.worstFailure(25),
		}
		assert.InDeltaSlice(t, want, got, 0.006, "%v", set)
	}
}

func TestAdmit(t *testing.T) {
	for _, norm := range []float64{0, 17, 25, 34} {
		require.NoError(t, Default.Admit(norm))
		assert.LessOrEqual(t, Default.Noise().worstFailure(norm), -128.0)
	}
	for _, norm := range []float64{34.5, 36, 85, -1, math.NaN(), math.Inf(1)} {
		require.ErrorIs(t, Default.Admit(norm), ErrNoise, "norm %v", norm)
	}
	assert.Greater(t, Default.Noise().worstFailure(35), -128.0)
	assert.Less(t, Default.Noise().Log2Failure(36), -128.0, "only decompressed blocks rule out level 6")
	require.ErrorIs(t, Set{}.Admit(1), ErrInvalid)
}

func TestByName(t *testing.T) {
	for _, s := range All() {
		got, err := ByName(s.String())
		require.NoError(t, err)
		assert.Equal(t, s, got)
	}
	got, err := ByName("default")
	require.NoError(t, err)
	assert.Equal(t, Default, got)

	_, err = ByName("fast")
	require.ErrorIs(t, err, ErrInvalid)
	assert.ErrorContains(t, err, "multibit_g4_2_2")
}

func TestSecure(t *testing.T) {
	assert.True(t, Default.Secure())
	assert.False(t, InsecureTest.Secure())
	assert.False(t, Set{}.Secure())
	assert.Zero(t, Set{}.Noise())
}

func TestValidationRefuses(t *testing.T) {
	for name, edit := range map[string]func(*Values){
		"forgotten noise":      func(v *Values) { v.GLWENoise = Distribution{} },
		"two kinds of noise":   func(v *Values) { v.GLWENoise.StdDev = 0x1p-40 },
		"less LWE noise":       func(v *Values) { v.LWENoise.BoundLog-- },
		"less GLWE noise":      func(v *Values) { v.GLWENoise.BoundLog-- },
		"less public noise":    func(v *Values) { v.PublicKeyNoise.BoundLog-- },
		"less packing noise":   func(v *Values) { v.Packing.Noise.BoundLog-- },
		"less squashing noise": func(v *Values) { v.Squashing.Noise.BoundLog-- },
		"narrow Gaussian":      func(v *Values) { v.GLWENoise = Distribution{StdDev: 2.8e-15} },
		"shorter key":          func(v *Values) { v.LWEDimension -= 4 },
		"partial group":        func(v *Values) { v.LWEDimension++ },
		"no grouping":          func(v *Values) { v.GroupingFactor, v.Bootstrap.BaseLog = 0, 0 },
		"other ring":           func(v *Values) { v.PolynomialSize = 4096 },
		"other block":          func(v *Values) { v.CarryModulus = 8 },
		"other gadget":         func(v *Values) { v.Bootstrap.Levels = 2 },
		"wide digits":          func(v *Values) { v.Keyswitch = Gadget{8, 2} },
		"coarse keyswitch":     func(v *Values) { v.Keyswitch.Levels = 4 },
		"coarse casting":       func(v *Values) { v.Casting.Levels = 3 },
		"coarse packing":       func(v *Values) { v.Packing.Gadget.Levels = 2 },
		"level too high":       func(v *Values) { v.MaxNoiseLevel = 7 },
		"a misleading name":    func(v *Values) { v.Name = "insecure" },
	} {
		v := Default.Values()
		edit(&v)
		assert.Error(t, v.validate(), name)
	}
}
