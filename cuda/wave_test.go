//go:build linux && (amd64 || arm64)

package cuda

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/params"
)

// TestWavesKeepTheRules has the stand-in check the grids, the shared memory and
// the addresses of real launches, on both code paths.
func TestWavesKeepTheRules(t *testing.T) {
	f := newFake(t, 2)
	f.cards[1].major, f.cards[1].minor = 8, 9
	sizes := map[string]uintptr{}
	for ordinal, card := range f.cards {
		w := newWorker(t, ordinal)
		keys := randomKeys(params.Default, scheme.Keyswitch, scheme.Bootstrap)
		switcher, err := w.Layout(keys[0].Shape)
		require.NoError(t, err)
		l, err := w.Layout(keys[1].Shape)
		require.NoError(t, err)
		span := func(bytes int) device.Span { return w.alloc(device.OnDevice, bytes) }
		key := span(l.(*layout).keyBytes())
		for _, n := range []int{1, 33, l.Width(), l.Width() + 1, 65537} {
			blocks, small := span(scheme.BlockBytes*n), span(device.SmallBytes(l)*n)
			records, scratch := span(16*n), span(max(switcher.Scratch(n), l.Scratch(n)))
			require.NoError(t, w.stream.Combine(&device.Combine{
				Count: n, Dst: blocks, Src: blocks, Sums: records, Terms: records, Slots: records,
			}))
			require.NoError(t, w.stream.Keyswitch(&device.Keyswitch{
				Count: n, Layout: switcher, Key: key, Dst: small, Src: blocks, Sums: records, Terms: records, Scratch: scratch,
			}))
			require.NoError(t, w.stream.Bootstrap(&device.Bootstrap{
				Count: n, Layout: l, Key: key, Dst: blocks, Src: small,
				Rotations: records, Outputs: records, Tables: records, Scratch: scratch,
			}))
		}
		require.NoError(t, w.mark().Sync())
		for _, launch := range card.launches {
			sizes[launch.kernel] = uintptr(len(launch.args))
		}
	}

	// The stand-in took these sizes from the image.
	assert.Equal(t, map[string]uintptr{
		"combine":              unsafe.Sizeof(combineArgs{}),
		"decompose":            unsafe.Sizeof(keyswitchArgs{}),
		"keyswitch":            unsafe.Sizeof(keyswitchArgs{}),
		"keyswitchPortable":    unsafe.Sizeof(keyswitchArgs{}),
		"rotateNarrow":         unsafe.Sizeof(rotateArgs{}),
		"rotateNarrowPortable": unsafe.Sizeof(rotateArgs{}),
		"rotateWide":           unsafe.Sizeof(rotateArgs{}),
	}, sizes)
}
