package radix

import (
	"fmt"
	"math/big"
	"reflect"

	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/value"
)

// Native is the Go types that have a [Type] of their own. It leaves out int and
// uint, whose width depends on the platform.
type Native interface {
	~bool | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int8 | ~int16 | ~int32 | ~int64
}

// Encrypt encrypts x with fresh randomness from crypto/rand. If key is nil or
// empty it returns nil, which every function that takes a value refuses.
func Encrypt[T Native](key *ClientKey, x T) *Value {
	v, _ := EncryptBig(key, typeOf[T](), toBig(x)) // x fits its own type
	return v
}

// EncryptBig is [Encrypt] for a type of any width. A [Bool] is 0 or 1. It
// returns [ErrRange] if x does not fit t.
func EncryptBig(key *ClientKey, t Type, x *big.Int) (*Value, error) {
	k, err := clientCore(key)
	if err != nil {
		return nil, err
	}
	digits, err := t.core().Digits(x)
	if err != nil {
		return nil, err
	}
	return (*Value)(value.New(k.Owner(), t.core(), k.Encrypt(digits))), nil
}

// Clear returns x as a public operand: it is not encrypted, and goes with any
// key. It can stand wherever an [Evaluator] takes a value.
func Clear[T Native](x T) *Value {
	v, _ := ClearBig(typeOf[T](), toBig(x)) // x fits its own type
	return v
}

// ClearBig is [Clear] for a type of any width. It returns [ErrRange] if x does
// not fit t.
func ClearBig(t Type, x *big.Int) (*Value, error) {
	digits, err := t.core().Digits(x)
	if err != nil {
		return nil, err
	}
	return (*Value)(value.NewClear(t.core(), digits)), nil
}

// Decrypt returns the content of v, whose type must be that of T.
func Decrypt[T Native](key *ClientKey, v *Value) (T, error) {
	var x T
	n, err := DecryptBig(key, v)
	if err != nil {
		return x, err
	}
	if t := typeOf[T](); t != v.Type() {
		return x, fmt.Errorf("%w: the value is %v, and a Go %T needs %v", ErrType, v.Type(), x, t)
	}
	switch to := reflect.ValueOf(&x).Elem(); {
	case to.CanInt():
		to.SetInt(n.Int64())
	case to.CanUint():
		to.SetUint(n.Uint64())
	default:
		to.SetBool(n.Sign() != 0)
	}
	return x, nil
}

// DecryptBig returns the content of a value of any type. A [Bool] is 0 or 1.
func DecryptBig(key *ClientKey, v *Value) (*big.Int, error) {
	k, err := clientCore(key)
	if err != nil {
		return nil, err
	}
	return v.core().Decrypt(k)
}

func clientCore(key *ClientKey) (*scheme.ClientKey, error) {
	if key.Params().Validate() != nil {
		return nil, fmt.Errorf("%w: the client key is nil or empty", ErrWrongKey)
	}
	return (*scheme.ClientKey)(key), nil
}

func typeOf[T Native]() Type {
	switch x := reflect.ValueOf(*new(T)); {
	case x.CanInt():
		return Int(x.Type().Bits())
	case x.CanUint():
		return Uint(x.Type().Bits())
	}
	return Bool
}

// toBig converts a Go integer, a bool or a *big.Int, and returns nil for
// anything else.
func toBig(x any) *big.Int {
	if n, ok := x.(*big.Int); ok {
		return n
	}
	switch v := reflect.ValueOf(x); {
	case v.CanInt():
		return big.NewInt(v.Int())
	case v.CanUint():
		return new(big.Int).SetUint64(v.Uint())
	case v.Kind() != reflect.Bool:
		return nil
	case v.Bool():
		return big.NewInt(1)
	}
	return new(big.Int)
}
