package cuda

import (
	"fmt"
	"unsafe"

	"github.com/radixlut/radixlut/internal/device"
)

// A library is the driver as the operating system loads it.
type library interface {
	lookup(name string) (entry uintptr, ok bool)
	call(entry uintptr, args []uintptr) uintptr
}

// A version is the newest CUDA that a driver runs, as 1000*major + 10*minor.
type version int32

// minVersion is what the kernels need. They are built with CUDA 12, whose
// cubins run on any driver from release 525 on.
const minVersion version = 12000

func (v version) String() string { return fmt.Sprintf("CUDA %d.%d", v/1000, v%1000/10) }

// A driver is a library that is initialized and recent enough.
type driver struct {
	library library
	entries [symbolCount]uintptr
	version version
}

func newDriver(lib library) (*driver, error) {
	d := &driver{library: lib}
	var missing []symbol
	for s := range symbolCount {
		if entry, ok := lib.lookup(s.String()); ok {
			d.entries[s] = entry
		} else if s != cuFuncGetParamInfo {
			missing = append(missing, s)
		}
	}
	// The absence of a GPU, and then the driver's age, say more than a missing
	// function does, so they are looked for first.
	if d.has(cuInit) && d.has(cuDriverGetVersion) {
		if err := d.initialize(); err != nil {
			return nil, err
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("%w: the library lacks %v", ErrDriver, missing)
	}
	return d, nil
}

func (d *driver) initialize() error {
	switch r := d.try(cuInit, 0); r {
	case resultSuccess:
	case resultStubLibrary:
		return fmt.Errorf("%w: the library is the toolkit's stub, not a driver", ErrNoDevice)
	case resultNoDevice:
		return fmt.Errorf("%w: the driver sees no card", ErrNoDevice)
	case resultOutOfMemory:
		return fmt.Errorf("cuda: %w", d.explain(cuInit, r))
	case resultDriverMismatch, resultCompatUnsupported:
		return fmt.Errorf("%w: the library does not match the kernel module; reboot or reinstall the driver: %w",
			ErrDriver, d.explain(cuInit, r))
	default:
		return fmt.Errorf("%w: %w", ErrDriver, d.explain(cuInit, r))
	}
	if err := d.call(cuDriverGetVersion, uintptr(unsafe.Pointer(&d.version))); err != nil {
		return fmt.Errorf("%w: %w", ErrDriver, err)
	}
	if d.version < minVersion {
		return fmt.Errorf("%w: it runs %v, and the kernels need %v (release 525) or later",
			ErrDriver, d.version, minVersion)
	}
	return nil
}

func (d *driver) has(s symbol) bool { return d.entries[s] != 0 }

// try calls a function that needs no context.
//
// A pointer must be converted to uintptr in the argument list itself, here and
// in every wrapper, and each wrapper needs the directive below. Otherwise its
// target may stay on a stack that moves during the call, and vet does not tell.
//
//go:uintptrescapes
func (d *driver) try(s symbol, args ...uintptr) result {
	// The conversion drops the upper half of the register, which is undefined.
	return result(d.library.call(d.entries[s], args))
}

// call is try for callers to whom every failure is an error.
//
//go:uintptrescapes
func (d *driver) call(s symbol, args ...uintptr) error {
	return d.explain(s, d.try(s, args...))
}

// explain returns the error for a result, or nil for success.
func (d *driver) explain(s symbol, r result) error {
	switch {
	case r == resultSuccess:
		return nil
	case r == resultOutOfMemory:
		return fmt.Errorf("%v: %w", s, device.ErrOutOfMemory)
	case r.sticky():
		// A kernel's fault surfaces in whichever call comes next.
		return fmt.Errorf("%w: %s, noticed by %v; restart the process", device.ErrLost, d.describe(r), s)
	}
	return fmt.Errorf("%v: %s", s, d.describe(r))
}

func (d *driver) describe(r result) string {
	var text *byte
	if !d.has(cuGetErrorString) || d.try(cuGetErrorString, uintptr(r), uintptr(unsafe.Pointer(&text))) != resultSuccess {
		return fmt.Sprintf("CUDA error %d", r)
	}
	return fmt.Sprintf("%s (CUDA error %d)", goString(text), r)
}

// goString copies a string that ends in a NUL.
func goString(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

// cString returns a copy of s that ends in a NUL.
func cString[S string | []byte](s S) *byte {
	b := make([]byte, len(s)+1)
	copy(b, s)
	return &b[0]
}
