package device

import (
	"errors"
	"fmt"
	"math"
)

// ErrClosed reports the use of something after its Close.
var ErrClosed = errors.New("already closed")

// A Device is one CPU or GPU worker, with its own memory pools and streams. It
// is safe for concurrent use.
//
// It is the face of a [Worker] that other modules see, so none of its methods
// leads to a Backend.
type Device Worker

// New returns a device that owns b. If New fails, it has closed b.
func New(b Backend, opts ...Option) (*Device, error) {
	c := config{
		limits:  [2]limits{OnDevice: {math.MaxInt64, 1 << 30}, Pinned: {math.MaxInt64, 256 << 20}},
		streams: 8,
	}
	for _, opt := range opts {
		err := errors.New("an option is nil")
		if opt != nil {
			err = opt(&c)
		}
		if err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return (*Device)(newWorker(b, c)), nil
}

// Info describes d.
func (d *Device) Info() Info {
	if d == nil {
		return Info{}
	}
	return d.info
}

// String returns a short name for d, such as "cpu" or "cuda:0".
func (d *Device) String() string {
	switch info := d.Info(); info.Kind {
	case "":
		return "<no device>"
	case "cpu":
		return info.Kind
	default:
		return fmt.Sprintf("%s:%d", info.Kind, info.Ordinal)
	}
}

// MemoryStats is the state of the two memory pools of a device.
type MemoryStats struct {
	Device Usage // the memory that the device computes in
	Pinned Usage // the page-locked host memory that its copies go through
}

// Usage counts the bytes of one memory pool.
type Usage struct {
	InUse  int64
	Peak   int64 // the most that was ever in use
	Cached int64 // released, and kept for reuse
}

// MemoryStats returns the bytes that d holds.
func (d *Device) MemoryStats() MemoryStats {
	if d == nil {
		return MemoryStats{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return MemoryStats{d.pools[OnDevice].Usage, d.pools[Pinned].Usage}
}

// Trim gives all cached memory back to the system. It may wait for queued work.
func (d *Device) Trim() error {
	w, err := WorkerOf(d)
	if err != nil {
		return err
	}
	return w.trim()
}

// Close waits for queued work and releases d. It fails, and leaves d open, while
// anything that holds memory on d is open. Closing again does nothing.
func (d *Device) Close() error {
	if d == nil || d.backend == nil {
		return errNoDevice
	}
	return (*Worker)(d).close()
}

// An Option sets a limit of a device when it is opened.
type Option func(*config) error

type config struct {
	limits  [2]limits // by Space
	streams int
}

type limits struct{ inUse, unused int64 }

// MaxMemory limits the device memory in use. Cached memory gives way so that
// the two together stay within it. By default only the hardware limits it.
func MaxMemory(bytes int64) Option { return maxInUse(OnDevice, bytes) }

// MaxUnused limits the device memory that is cached for reuse. The default is
// 1 GiB, and 0 turns the cache off.
func MaxUnused(bytes int64) Option { return maxUnused(OnDevice, bytes) }

// MaxPinned is [MaxMemory] for the device's page-locked host memory.
func MaxPinned(bytes int64) Option { return maxInUse(Pinned, bytes) }

// MaxUnusedPinned is [MaxUnused] for the device's page-locked host memory. The
// default is 256 MiB.
func MaxUnusedPinned(bytes int64) Option { return maxUnused(Pinned, bytes) }

// MaxStreams limits the streams of the device. The default is 8. Of two or more,
// one is kept for uploading keys.
func MaxStreams(n int) Option {
	return func(c *config) error {
		if n < 1 {
			return fmt.Errorf("a device needs at least one stream, not %d", n)
		}
		c.streams = n
		return nil
	}
}

func maxInUse(space Space, bytes int64) Option {
	return func(c *config) error {
		if bytes < 1 {
			return fmt.Errorf("the limit on %s in use must be positive, not %d", spaceNames[space], bytes)
		}
		c.limits[space].inUse = bytes
		return nil
	}
}

func maxUnused(space Space, bytes int64) Option {
	return func(c *config) error {
		if bytes < 0 {
			return fmt.Errorf("the limit on unused %s must be 0 or more, not %d", spaceNames[space], bytes)
		}
		c.limits[space].unused = bytes
		return nil
	}
}
