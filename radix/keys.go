package radix

import (
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/tfhe"
)

// A ClientKey encrypts and decrypts, and must stay secret.
type ClientKey = tfhe.ClientKey

// A ServerKey lets an [Evaluator] compute on values, but not read them.
type ServerKey = tfhe.ServerKey

// GenerateKeys makes a key set from crypto/rand, using all cores. Use
// [params.Default].
func GenerateKeys(set params.Set) (*ClientKey, *ServerKey, error) { return tfhe.GenerateKeys(set) }
