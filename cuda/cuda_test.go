//go:build linux && (amd64 || arm64)

package cuda

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/internal/device"
)

func TestList(t *testing.T) {
	f := newFake(t, 2)
	f.cards[0].major, f.cards[0].minor = 7, 5
	infos, err := List()
	require.NoError(t, err)
	assert.Equal(t, []Info{
		{Kind: "cuda", Name: "Card 0", Detail: "sm_75, 132 multiprocessors, unsupported", Driver: "CUDA 12.9", Memory: 8 << 30},
		{Kind: "cuda", Ordinal: 1, Name: "Card 1", Detail: "sm_90, 132 multiprocessors", Driver: "CUDA 12.9", Memory: 8 << 30},
	}, infos)
	assert.Zero(t, f.count("cuDevicePrimaryCtxRetain"))
}

func TestNoDevice(t *testing.T) {
	newFake(t, 0).absent = true
	assert.ErrorIs(t, errorOf(List()), ErrNoDevice)
	assert.ErrorIs(t, errorOf(Open(0)), ErrNoDevice)
	assert.ErrorIs(t, errorOf(OpenAll()), ErrNoDevice)
}

func TestOpenAll(t *testing.T) {
	f := newFake(t, 3)
	f.cards[0].major, f.cards[2].major = 7, 12

	f.fail("cuModuleLoadData", 2)
	devices, err := OpenAll()
	require.ErrorIs(t, err, device.ErrOutOfMemory)
	assert.Nil(t, devices)

	devices, err = OpenAll()
	require.NoError(t, err)
	require.Len(t, devices, 2)
	for i, d := range devices {
		assert.Equal(t, i+1, d.Info().Ordinal)
		assert.NoError(t, d.Close())
	}
}

func TestOpenAllWithOnlyOldCards(t *testing.T) {
	newFake(t, 1).cards[0].major = 7
	assert.ErrorIs(t, errorOf(OpenAll()), ErrUnsupported)
}

// openDevice returns a device that lasts until the test ends.
func openDevice(t *testing.T, ordinal int, opts ...Option) *Device {
	d, err := Open(ordinal, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestPortableKernels(t *testing.T) {
	newFake(t, 2).cards[1].major = 8
	assert.Contains(t, openDevice(t, 0).Info().Detail, "Hopper")
	assert.Contains(t, openDevice(t, 0, PortableKernels()).Info().Detail, "portable")
	assert.Contains(t, openDevice(t, 1).Info().Detail, "portable")
}

func TestLimits(t *testing.T) {
	const size = 4 << 20
	for space, opts := range map[device.Space][]Option{
		device.OnDevice: {MaxMemory(size), MaxUnused(0)},
		device.Pinned:   {MaxPinned(size), MaxUnusedPinned(0)},
	} {
		t.Run("", func(t *testing.T) {
			newFake(t, 1)
			d := openDevice(t, 0, opts...)
			w, err := device.WorkerOf(d)
			require.NoError(t, err)
			require.ErrorIs(t, errorOf(w.Alloc(space, 2*size)), device.ErrOutOfMemory)
			b, err := w.Alloc(space, size)
			require.NoError(t, err)
			require.NoError(t, b.Free())
			stats := d.MemoryStats()
			assert.Zero(t, stats.Device.Cached+stats.Pinned.Cached)
		})
	}
}

func TestBadOptions(t *testing.T) {
	newFake(t, 1)
	assert.ErrorContains(t, errorOf(Open(0, nil)), "nil")
	assert.ErrorContains(t, errorOf(Open(0, MaxStreams(0))), "stream")
	assert.ErrorContains(t, errorOf(OpenAll(MaxMemory(-1))), "positive")
}
