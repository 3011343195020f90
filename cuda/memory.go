package cuda

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/radixlut/radixlut/internal/device"
)

// A memory is one allocation of the driver. The pool lies above, in Go, so
// the driver's own pools, which peer access does not cover, are not used.
type memory struct {
	backend *backend
	address uint64 // in the one address space of the host and all GPUs
	len     int
	pinned  *byte // nil on the device
	freed   atomic.Bool
}

func (b *backend) Alloc(space device.Space, bytes int) (device.Memory, error) {
	if err := b.err(); err != nil {
		return nil, err
	}
	if bytes < 0 {
		return nil, fmt.Errorf("%w: allocation of %d bytes", errRange, bytes)
	}
	m := &memory{backend: b, len: bytes}
	size := uintptr(max(bytes, 1)) // the driver refuses 0
	var err error
	if space == device.Pinned {
		// Without the flag, only this context would take it for pinned.
		err = b.gpu.call(cuMemHostAlloc, uintptr(unsafe.Pointer(&m.pinned)), size, hostAllocPortable)
		m.address = uint64(uintptr(unsafe.Pointer(m.pinned)))
	} else {
		err = b.gpu.call(cuMemAlloc, uintptr(unsafe.Pointer(&m.address)), size)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (asked for %d bytes)", err, bytes)
	}
	return m, nil
}

func (m *memory) Len() int { return m.len }

func (m *memory) Bytes() []byte {
	if m.pinned == nil || m.freed.Load() {
		return nil
	}
	return unsafe.Slice(m.pinned, m.len)
}

func (m *memory) Free() error {
	if m.freed.Swap(true) {
		return errReleased
	}
	if m.pinned != nil {
		return m.backend.gpu.call(cuMemFreeHost, uintptr(m.address))
	}
	return m.backend.gpu.call(cuMemFree, uintptr(m.address))
}

// locate returns the allocation that holds a span, and the span's address.
func locate(s device.Span) (*memory, uint64, error) {
	m, ok := s.Memory.(*memory)
	switch {
	case s.Memory == nil:
		return nil, 0, fmt.Errorf("%w: %d bytes of no allocation", errRange, s.Len)
	case !ok:
		return nil, 0, errForeign
	case m.freed.Load():
		return nil, 0, errReleased
	case s.Offset < 0 || s.Len < 0 || s.Len > m.len-s.Offset:
		return nil, 0, fmt.Errorf("%w: %d bytes at offset %d of %d", errRange, s.Len, s.Offset, m.len)
	}
	return m, m.address + uint64(s.Offset), nil
}

// address returns the address by which a kernel of b reaches a span, which
// must lie in b's own device memory. That of an empty span is 0.
func (b *backend) address(s device.Span) (uint64, error) {
	if s.Len == 0 {
		return 0, nil
	}
	m, address, err := locate(s)
	if err != nil {
		return 0, err
	}
	if m.backend != b || m.pinned != nil {
		return 0, errForeign
	}
	return address, nil
}
