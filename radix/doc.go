// Package radix computes on encrypted integers, on GPUs or on the CPU.
//
// The holder of a [ClientKey] calls [Encrypt] and [Decrypt]. Whoever has the
// [ServerKey] makes an [Evaluator], and either calls one operation at a time or
// runs a [Program], which [Compile] plans from a Go function over a [Circuit].
//
// For one key, one program and the same inputs, results are the same bytes on
// any devices and under any load.
package radix
