//go:build linux && (amd64 || arm64)

package cuda

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/params"
)

// TestWavesKeepTheRules has the stand-in check the grids, the shared memory and
// the addresses of real launches, on each family of cards.
func TestWavesKeepTheRules(t *testing.T) {
	f := newFake(t, 5)
	f.cards[1].major, f.cards[1].minor, f.cards[1].multiprocessors = 8, 9, 58
	f.cards[2].major, f.cards[2].multiprocessors = 8, 108
	f.cards[3].major, f.cards[3].multiprocessors = 10, 148
	f.cards[4].major, f.cards[4].multiprocessors = 12, 170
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
		for _, n := range []int{1, 33, 100, l.Width(), l.Width() + 1, 65537} {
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
		"rotateWidePortable":   unsafe.Sizeof(rotateArgs{}),
		"rotateTwin":           unsafe.Sizeof(rotateArgs{}),
		"rotateWide":           unsafe.Sizeof(rotateArgs{}),
	}, sizes)
}

// TestWatchdogGetsShortLaunches follows the launches of a wave on cards with a display.
// Together they must take every step of every ciphertext once, in order, and each must be
// short on a multiprocessor that does two f64 operations a nanosecond.
func TestWatchdogGetsShortLaunches(t *testing.T) {
	const count, multiprocessors = 1500, 20
	for _, c := range []struct {
		set        params.Set
		role       scheme.Role
		operations float64 // in a whole rotation, from docs/performance.md
	}{
		{params.Default, scheme.Bootstrap, 71e6},
		{params.Classic, scheme.Bootstrap, 154e6},
		{params.Default, scheme.Squashing, 5.10e9},
		{params.Classic, scheme.Squashing, 5.85e9},
	} {
		for _, minor := range []int32{6, 7} { // without and with a wide kernel
			t.Run(fmt.Sprintf("%v/%v/sm_8%d", c.set, c.role, minor), func(t *testing.T) {
				f := newFake(t, 1)
				card := f.cards[0]
				card.major, card.minor, card.multiprocessors, card.watchdog = 8, minor, multiprocessors, 1
				w := newWorker(t, 0)
				l, err := w.Layout(randomKeys(c.set, scheme.Keyswitch, c.role)[1].Shape)
				require.NoError(t, err)
				span := func(bytes int) device.Span { return w.alloc(device.OnDevice, bytes) }
				small, records := span(count*device.SmallBytes(l)), span(16*count)
				require.NoError(t, w.stream.Bootstrap(&device.Bootstrap{
					Count: count, Layout: l, Key: span(l.(*layout).keyBytes()), Dst: records, Src: small,
					Rotations: records, Outputs: records, Tables: records, Scratch: span(max(1, l.Scratch(count))),
				}))
				require.NoError(t, w.mark().Sync())
				assert.Equal(t, len(card.launches), f.count("cuStreamQuery"))

				done := make([]int32, count)
				for _, launch := range card.launches {
					args := device.View[rotateArgs](launch.args)[0]
					begin, end := int32(0), args.steps
					if strings.HasPrefix(launch.kernel, "squash") {
						begin, end = args.begin, args.end
						require.LessOrEqual(t, int(args.count), l.Width(), "the scratch memory holds no more")
					}
					first := int(args.small-small.Memory.(*memory).address) / device.SmallBytes(l)
					require.EqualValues(t, first*12, args.rotations-records.Memory.(*memory).address)
					for i := first; i < first+int(args.count); i++ {
						require.Equal(t, begin, done[i])
						done[i] = end
					}
					rotations := float64(device.CeilDiv(int(args.count), multiprocessors)) * float64(end-begin) / float64(args.steps)
					require.Less(t, time.Duration(rotations*c.operations/2), 500*time.Millisecond, launch.kernel)
				}
				assert.True(t, repeats(done, []int32{int32(l.Shape().Steps())}))
			})
		}
	}
}
