package radix

import (
	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/value"
	"github.com/radixlut/radixlut/tfhe"
)

var (
	// ErrType reports a type that does not exist, or is not the one needed.
	ErrType = value.ErrType

	// ErrRange reports a number that does not fit its type, or a block that
	// holds more than its share of one.
	ErrRange = tfhe.ErrRange

	// ErrWrongKey reports a value or a program that belongs to another key set,
	// or to another parameter set.
	ErrWrongKey = tfhe.ErrWrongKey

	// ErrOutOfMemory reports that one row of a program does not fit a device, or
	// its limit. The evaluator stays usable.
	ErrOutOfMemory = device.ErrOutOfMemory

	// ErrLost reports a fault that a device cannot recover from. Every call on
	// an evaluator that uses the device returns it from then on.
	ErrLost = device.ErrLost

	// ErrClosed reports the use of an evaluator after its Close.
	ErrClosed = device.ErrClosed
)
