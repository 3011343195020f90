package cuda

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/radixlut/radixlut/internal/device"
)

// A backend is one worker on a GPU. Workers on the same GPU share its context
// and its kernels, but are as separate as two cards in what they may touch.
type backend struct {
	gpu     *gpu
	program *program

	peers  sync.Map // the set of connected *backend
	closed atomic.Bool
}

var _ device.Backend = (*backend)(nil)

func (b *backend) Info() device.Info {
	info := b.gpu.info()
	info.Detail += ", " + b.program.String()
	return info
}

func (b *backend) Connect(peer device.Backend) (bool, error) {
	if err := b.err(); err != nil {
		return false, err
	}
	p, ok := peer.(*backend)
	if !ok {
		return false, nil
	}
	if err := p.err(); err != nil {
		return false, err
	}
	if p.gpu != b.gpu {
		if ok, err := b.gpu.enablePeer(p.gpu); !ok {
			return false, err
		}
	}
	b.peers.Store(p, nil)
	return true, nil
}

// reaches reports whether b's streams may copy to and from p's device memory.
func (b *backend) reaches(p *backend) bool {
	if p == b {
		return true
	}
	_, ok := b.peers.Load(p)
	return ok
}

// enablePeer maps the memory of peer into g's context, if the cards allow it.
// Access is one-way. It is never disabled, as other workers may rely on it.
func (g *gpu) enablePeer(peer *gpu) (bool, error) {
	var can int32
	err := g.call(cuDeviceCanAccessPeer, uintptr(unsafe.Pointer(&can)), g.handle, peer.handle)
	if err != nil || can == 0 {
		return false, err
	}
	switch r := g.try(cuCtxEnablePeerAccess, peer.context, 0); r {
	case resultSuccess, resultPeerAlreadyEnabled:
		return true, nil
	case resultPeerUnsupported, resultTooManyPeers:
		return false, nil
	default:
		return false, g.check(cuCtxEnablePeerAccess, r)
	}
}

// Close ends the worker. The context and the kernels stay for the next one.
func (b *backend) Close() error {
	b.closed.Store(true)
	b.peers.Clear()
	return b.gpu.err()
}

// err returns the reason why b can make nothing more, if there is one.
func (b *backend) err() error {
	if b.closed.Load() {
		return errReleased
	}
	return b.gpu.err()
}
