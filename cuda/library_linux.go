//go:build amd64 || arm64

package cuda

import "github.com/ebitengine/purego"

// A sharedObject is the handle of the driver's library.
type sharedObject uintptr

func openLibrary() (library, error) {
	// The name without a version comes with the toolkit, and is often a stub.
	handle, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	return sharedObject(handle), nil
}

func (o sharedObject) lookup(name string) (uintptr, bool) {
	entry, err := purego.Dlsym(uintptr(o), name)
	return entry, err == nil
}

func (sharedObject) call(entry uintptr, args []uintptr) uintptr {
	r, _, _ := purego.SyscallN(entry, args...)
	return r
}
