package cuda

import "errors"

var (
	// ErrNoDevice reports that the machine has no NVIDIA driver, or that the
	// driver sees no GPU. It is the error on which to fall back to the CPU.
	ErrNoDevice = errors.New("cuda: no GPU")

	// ErrDriver reports a driver that is too old or is badly installed.
	ErrDriver = errors.New("cuda: unusable driver")

	// ErrUnsupported reports a card that the kernels cannot run on.
	ErrUnsupported = errors.New("cuda: unsupported GPU")

	// ErrOrdinal reports that there are GPUs, but none with the given number.
	ErrOrdinal = errors.New("cuda: no such GPU")
)

// These are the caller's mistakes. They are caught here because the driver
// follows a stale handle, or writes through a wrong address, without a word.
var (
	errReleased = errors.New("cuda: use after release")
	errForeign  = errors.New("cuda: memory or event of another device")
	errRange    = errors.New("cuda: invalid range of memory")
)
