package devicetest

import (
	"fmt"
	"slices"

	"github.com/radixlut/radixlut/internal/device"
)

type memory struct {
	owner *Backend
	inner device.Memory
	space device.Space
	len   int
	freed bool

	history []access // those that the host has not seen complete
	shadow  []byte   // what the host uploaded, from which index arrays are read
}

// An access is a range of bytes that operation number op of a stream touches.
type access struct {
	what     string
	stream   *stream
	op       int
	from, to int
	write    bool
}

func (a access) String() string {
	verb := "reads"
	if a.write {
		verb = "writes"
	}
	return fmt.Sprintf("a %s on %s %s bytes %d to %d", a.what, a.stream.owner.name, verb, a.from, a.to)
}

// before reports whether a is known to have completed. On a lost device it will
// never begin.
func (a access) before(c clock) bool { return a.op <= c[a.stream] || closed(a.stream.owner.lost) }

// Alloc returns checked memory.
func (b *Backend) Alloc(space device.Space, bytes int) (device.Memory, error) {
	defer b.lock()()
	if err := b.attempt(); err != nil {
		return nil, err
	}
	inner, err := b.inner.Alloc(space, bytes)
	if err != nil {
		return nil, err
	}
	b.counts.Allocs++
	b.live++
	return &memory{owner: b, inner: inner, space: space, len: bytes}, nil
}

func (m *memory) Len() int { return m.len }

// Bytes counts as the host touching all of m.
func (m *memory) Bytes() []byte {
	defer m.owner.lock()()
	if m.freed {
		_ = m.owner.checker.report("use after release: the host reads memory of %s", m.owner.name)
		return nil
	}
	if m.space == device.Pinned && m.prune() > 0 {
		_ = m.owner.checker.report("unordered access: the host takes pinned memory while %v", m.history[0])
	}
	return m.inner.Bytes()
}

func (m *memory) Free() error {
	c := m.owner.checker
	c.running.Lock()
	defer c.running.Unlock()
	defer m.owner.lock()()
	if m.freed {
		return c.report("use after release: memory of %s is freed twice", m.owner.name)
	}
	m.freed, m.shadow = true, nil
	m.owner.counts.Frees++
	m.owner.live--
	if m.prune() > 0 {
		return c.report("use after release: memory is freed while %v", m.history[0])
	}
	return m.inner.Free()
}

// prune forgets what the host has seen complete, since all later work follows it,
// and returns the number of accesses left.
func (m *memory) prune() int {
	m.history = slices.DeleteFunc(m.history, func(a access) bool { return a.before(m.owner.checker.host) })
	return len(m.history)
}

// touch records an access by a stream whose clock is now.
func (m *memory) touch(a access, now clock) {
	for _, b := range m.history {
		if (a.write || b.write) && a.from < b.to && b.from < a.to && !b.before(now) {
			_ = m.owner.checker.report("unordered access: %v, and %v", a, b)
			break
		}
	}
	if n := len(m.history); n > 0 {
		if last := &m.history[n-1]; last.stream == a.stream && last.op == a.op && last.write == a.write && last.to == a.from {
			last.to = a.to
			return
		}
	}
	m.history = append(m.history, a)
}
