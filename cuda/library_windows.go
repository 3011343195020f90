//go:build amd64 || arm64

package cuda

import (
	"fmt"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/windows"
)

// A dll is the handle of the driver's library.
type dll windows.Handle

func openLibrary() (library, error) {
	// The default search would also run a file from the working directory.
	handle, err := windows.LoadLibraryEx("nvcuda.dll", 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	if err != nil {
		return nil, fmt.Errorf("nvcuda.dll: %w", err)
	}
	return dll(handle), nil
}

func (d dll) lookup(name string) (uintptr, bool) {
	entry, err := windows.GetProcAddress(windows.Handle(d), name)
	return entry, err == nil
}

func (dll) call(entry uintptr, args []uintptr) uintptr {
	r, _, _ := purego.SyscallN(entry, args...)
	return r
}
