package radix

import (
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/tfhe"
)

// A ClientKey encrypts and decrypts, and must stay secret.
type ClientKey = tfhe.ClientKey

// A ServerKey lets an [Evaluator] compute on values, but not read them.
type ServerKey = tfhe.ServerKey

// A Part is what a server key needs for one further job. The With method of a
// [ServerKey] adds parts, and leaves the identifier of the key set as it is.
type Part = tfhe.Part

const (
	// PartCompression makes a [CompressedList], and computes on its values.
	PartCompression = tfhe.PartCompression
	// PartRandom makes random values that the server cannot read.
	PartRandom = tfhe.PartRandom
	// PartPublic computes on the values of a [CompactList].
	PartPublic = tfhe.PartPublic
	// PartRerandomize re-randomizes the inputs of a program.
	PartRerandomize = tfhe.PartRerandomize
	// PartSquash squashes noise. It takes 1.4 GB with the default set.
	PartSquash = tfhe.PartSquash
)

// GenerateKeys makes a key set from crypto/rand, using all cores. Use
// [params.Default].
func GenerateKeys(set params.Set) (*ClientKey, *ServerKey, error) { return tfhe.GenerateKeys(set) }
