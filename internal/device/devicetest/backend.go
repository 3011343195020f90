package devicetest

import (
	"errors"
	"fmt"
	"time"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
)

// A Backend is a checked backend. The checker's mutex guards it.
type Backend struct {
	checker *Checker
	inner   device.Backend
	name    string
	lost    chan struct{}
	gate    chan struct{} // closed unless paused

	width  int
	round  time.Duration
	flaws  Flaw
	counts Counts
	peers  map[*Backend]bool
	live   int // allocations, streams and events
}

// Counts are the calls that a backend has taken.
type Counts struct {
	Allocs, Frees, Streams, Events int
	Copies, PeerCopies             int // the second are among the first
	Combines, Launches, Lookups    int // a launch is a keyswitch or a bootstrap
	Records, Waits, Syncs          int
	Syncing, MostSyncing           int // goroutines in Event.Sync
}

// A Flaw is a way in which a backend can be made to behave badly.
type Flaw int

const (
	// NoPeers refuses peer access.
	NoPeers Flaw = 1 << iota
	// DropsPeerWrites grants it, and then writes nothing to a peer.
	DropsPeerWrites
	// DropsWaits ignores Stream.Wait, as if a barrier were left out.
	DropsWaits
)

// Wrap returns inner with checks.
func (c *Checker) Wrap(inner device.Backend) *Backend {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := &Backend{
		checker: c, inner: inner, name: fmt.Sprint("device ", len(c.backends)),
		lost: make(chan struct{}), gate: make(chan struct{}), peers: make(map[*Backend]bool),
	}
	close(b.gate)
	c.backends = append(c.backends, b)
	return b
}

func (b *Backend) lock() func() {
	b.checker.mu.Lock()
	return b.checker.mu.Unlock
}

// Pace makes later layouts claim to run width lookups at once, in the given time.
func (b *Backend) Pace(width int, round time.Duration) {
	defer b.lock()()
	b.width, b.round = width, round
}

// SetFlaws replaces the flaws of b.
func (b *Backend) SetFlaws(f Flaw) {
	defer b.lock()()
	b.flaws = f
}

// Counts returns the calls since the last time it was called.
func (b *Backend) Counts() Counts {
	defer b.lock()()
	counts := b.counts
	b.counts = Counts{Syncing: counts.Syncing, MostSyncing: counts.Syncing}
	return counts
}

// Pause holds back the work of b that has not begun, until [Checker.Resume].
func (b *Backend) Pause() {
	defer b.lock()()
	b.pause()
}

func (b *Backend) pause() {
	if closed(b.gate) {
		b.gate = make(chan struct{})
	}
}

// Lose makes b fail for good, with its queued work undone.
func (b *Backend) Lose() {
	defer b.lock()()
	b.lose()
}

func (b *Backend) lose() {
	if !closed(b.lost) {
		close(b.lost)
	}
}

func (b *Backend) err() error {
	if closed(b.lost) {
		return fmt.Errorf("%w: %w", device.ErrLost, ErrInjected)
	}
	return nil
}

// attempt returns the error, if any, of an allocation, a copy or a launch.
func (b *Backend) attempt() error {
	c := b.checker
	if err := b.err(); err != nil || c.failIn == 0 {
		return err
	}
	if c.failIn--; c.failIn > 0 {
		return nil
	}
	if errors.Is(c.fault, device.ErrLost) {
		b.lose()
	}
	return c.fault
}

// Info is that of the wrapped backend.
func (b *Backend) Info() device.Info { return b.inner.Info() }

// Layout is that of the wrapped backend, at the pace of b.
func (b *Backend) Layout(s scheme.Shape) (device.Layout, error) {
	inner, err := b.inner.Layout(s)
	if err != nil {
		return nil, err
	}
	defer b.lock()()
	return layout{inner, b, b.width, b.round}, nil
}

type layout struct {
	device.Layout
	owner *Backend
	width int
	round time.Duration
}

func (l layout) Width() int {
	if l.width == 0 {
		return l.Layout.Width()
	}
	return l.width
}

func (l layout) Cost(count int) time.Duration {
	if l.width == 0 {
		return l.Layout.Cost(count)
	}
	return time.Duration(device.CeilDiv(count, l.width)) * l.round
}

// Connect grants peer access one way.
func (b *Backend) Connect(peer device.Backend) (bool, error) {
	defer b.lock()()
	other, ok := peer.(*Backend)
	if !ok || other.checker != b.checker {
		return false, b.checker.report("%s is connected to a backend of no or another checker", b.name)
	}
	if b.flaws&NoPeers != 0 {
		return false, nil
	}
	ok, err := b.inner.Connect(other.inner)
	b.peers[other] = ok
	return ok, err
}

// Close reports whatever b made that is still there.
func (b *Backend) Close() error {
	defer b.lock()()
	if b.live != 0 {
		_ = b.checker.report("leak: %s is closed with %d allocations, streams and events", b.name, b.live)
	}
	return b.inner.Close()
}
