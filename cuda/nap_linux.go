package cuda

import (
	"syscall"
	"time"
)

// nap sleeps in the kernel, because Go's timers on Linux round up to a millisecond.
func nap(d time.Duration) {
	t := syscall.NsecToTimespec(d.Nanoseconds())
	_ = syscall.Nanosleep(&t, nil) // a signal only shortens it
}
