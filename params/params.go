// Package params holds the parameter sets, their validation and their noise
// model.
//
// Use [Default]. A set fixes the security level and the failure probability of
// every key and ciphertext made under it, so sets cannot be edited.
package params

import (
	"errors"
	"fmt"
	"strings"
)

// ErrInvalid reports an unknown name, or a [Set] that is not one of this
// package's.
var ErrInvalid = errors.New("invalid parameter set")

var (
	// Default is the multi-bit set with groups of four key bits that TFHE-rs
	// 1.7 uses on GPUs. Its authors estimate 128 bits of security or more.
	Default = mustSet(Values{
		Name:         "multibit_g4_2_2",
		LWEDimension: 920, GLWEDimension: 1, PolynomialSize: 2048,
		LWENoiseLog: 45, GLWENoiseLog: 17,
		BootstrapBaseLog: 22, BootstrapLevels: 1,
		KeyswitchBaseLog: 3, KeyswitchLevels: 5,
		GroupingFactor: 4,
		MessageModulus: 4, CarryModulus: 4,
		MaxNoiseLevel: 5,
	})

	// InsecureTest offers no security at all. It is Default with a 24-bit
	// small key, so it runs the same code about forty times as fast.
	InsecureTest = Default.shrunk("insecure_test", 24)
)

// Values are the numbers that define a [Set]. Words are integers modulo 2⁶⁴.
type Values struct {
	_ struct{} // keeps literals keyed, so that fields can be added

	Name string

	LWEDimension   int // n, the length of the small key
	GLWEDimension  int // k; ciphertexts rest under the big key, of length kN
	PolynomialSize int // N

	// Noise under each key is TUniform: an integer in [-2ᵇ, 2ᵇ].
	LWENoiseLog, GLWENoiseLog int

	BootstrapBaseLog, BootstrapLevels int
	KeyswitchBaseLog, KeyswitchLevels int

	GroupingFactor int // g, the key bits that one rotation step consumes

	MessageModulus, CarryModulus int

	// MaxNoiseLevel is the 2-norm of inputs that the set was sized for.
	// [Set.Admit] has the exact limit.
	MaxNoiseLevel int
}

// A Set is a validated parameter set. Sets are comparable with ==. The zero
// Set is invalid.
type Set struct{ s *set }

type set struct {
	values  Values
	maxNorm int
}

// All returns every set, Default first.
func All() []Set { return []Set{Default, InsecureTest} }

// ByName returns the set with the given name. "default" names [Default].
func ByName(name string) (Set, error) {
	if name == "default" {
		return Default, nil
	}
	var known []string
	for _, s := range All() {
		if s.String() == name {
			return s, nil
		}
		known = append(known, s.String())
	}
	return Set{}, fmt.Errorf("%w: %q is not one of %s", ErrInvalid, name, strings.Join(known, ", "))
}

// Values returns a copy of the numbers that define s.
func (s Set) Values() Values {
	if s.s == nil {
		return Values{}
	}
	return s.s.values
}

// String returns the name of s, which files and the command line use.
func (s Set) String() string {
	if s.s == nil {
		return "<no parameter set>"
	}
	return s.s.values.Name
}

// Secure reports whether s is fit for real data.
func (s Set) Secure() bool { return s.s != nil && s.s.values.secure() }

// Validate returns [ErrInvalid] for the zero Set, and nil for every other.
func (s Set) Validate() error {
	if s.s == nil {
		return fmt.Errorf("%w: the zero Set; use params.Default", ErrInvalid)
	}
	return nil
}

func (s Set) shrunk(name string, lweDimension int) Set {
	v := s.Values()
	v.Name, v.LWEDimension = name, lweDimension
	return mustSet(v)
}

func mustSet(v Values) Set {
	if err := v.validate(); err != nil {
		panic("params: " + v.Name + ": " + err.Error())
	}
	return Set{&set{values: v, maxNorm: v.noise().maxNorm()}}
}
