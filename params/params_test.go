package params

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The expected figures are those of TFHE-rs 1.7 for
// PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128.
func TestDefaultMatchesPublishedSet(t *testing.T) {
	assert.Equal(t, Values{
		Name: "multibit_g4_2_2", LWEDimension: 920, GLWEDimension: 1, PolynomialSize: 2048,
		LWENoiseLog: 45, GLWENoiseLog: 17, BootstrapBaseLog: 22, BootstrapLevels: 1,
		KeyswitchBaseLog: 3, KeyswitchLevels: 5, GroupingFactor: 4,
		MessageModulus: 4, CarryModulus: 4, MaxNoiseLevel: 5,
	}, Default.Values())

	noise := Default.Noise()
	log2Sigma := func(variance float64) float64 { return math.Log2(variance) / 2 }
	assert.InDelta(t, -47.79, log2Sigma(noise.Fresh), 0.005)
	assert.InDelta(t, -13.770, log2Sigma(noise.Bootstrap), 0.001)
	assert.InDelta(t, -11.345, log2Sigma(noise.Keyswitch), 0.001)
	assert.InDelta(t, -9.913, log2Sigma(noise.ModulusSwitch), 0.001)
	assert.InDelta(t, -134.345, noise.Log2Failure(25), 0.001)
}

func TestAdmit(t *testing.T) {
	for _, norm := range []float64{0, 17, 25, 38} {
		require.NoError(t, Default.Admit(norm))
		assert.LessOrEqual(t, Default.Noise().Log2Failure(norm), -128.0)
	}
	for _, norm := range []float64{38.5, 39, 85, -1, math.NaN(), math.Inf(1)} {
		require.ErrorIs(t, Default.Admit(norm), ErrNoise, "norm %v", norm)
	}
	assert.Greater(t, Default.Noise().Log2Failure(39), -128.0)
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
}

func TestValidationRefuses(t *testing.T) {
	for name, edit := range map[string]func(*Values){
		"forgotten noise":   func(v *Values) { v.GLWENoiseLog = 0 },
		"less LWE noise":    func(v *Values) { v.LWENoiseLog-- },
		"less GLWE noise":   func(v *Values) { v.GLWENoiseLog-- },
		"shorter key":       func(v *Values) { v.LWEDimension -= 4 },
		"partial group":     func(v *Values) { v.LWEDimension++ },
		"other ring":        func(v *Values) { v.PolynomialSize = 4096 },
		"other block":       func(v *Values) { v.CarryModulus = 8 },
		"other gadget":      func(v *Values) { v.BootstrapLevels = 2 },
		"wide digits":       func(v *Values) { v.KeyswitchBaseLog, v.KeyswitchLevels = 8, 2 },
		"coarse keyswitch":  func(v *Values) { v.KeyswitchLevels = 4 },
		"level too high":    func(v *Values) { v.MaxNoiseLevel = 7 },
		"a misleading name": func(v *Values) { v.Name = "insecure" },
	} {
		v := Default.Values()
		edit(&v)
		assert.Error(t, v.validate(), name)
	}
}
