//go:build !((linux || windows) && (amd64 || arm64))

package cuda

import (
	"fmt"
	"runtime"
)

func openLibrary() (library, error) {
	return nil, fmt.Errorf("CUDA is not supported on %s/%s", runtime.GOOS, runtime.GOARCH)
}
