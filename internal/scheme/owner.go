package scheme

import (
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/radixlut/radixlut/params"
)

// ErrWrongKey reports that two things belong to different key sets.
var ErrWrongKey = errors.New("wrong key")

// A KeyID names a key set. It is public, and tells nothing of the secrets.
type KeyID [16]byte

func (id KeyID) String() string { return hex.EncodeToString(id[:]) }

// An Owner says which keys a key or a ciphertext belongs with.
type Owner struct {
	Params params.Set
	ID     KeyID
}

// Imported reports whether the keys come from TFHE-rs, which gives them no
// identifier. All such keys of one parameter set are one Owner.
func (o Owner) Imported() bool { return o.ID == KeyID{} && o.Params != params.Set{} }

func (o Owner) String() string {
	if o.Imported() {
		return fmt.Sprintf("a TFHE-rs key (%v)", o.Params)
	}
	return fmt.Sprintf("key %v (%v)", o.ID, o.Params)
}

// Check returns [ErrWrongKey], naming both sides, unless value is o.
func (o Owner) Check(value Owner) error {
	if value != o {
		return fmt.Errorf("%w: the value belongs to %v, not to %v", ErrWrongKey, value, o)
	}
	return nil
}
