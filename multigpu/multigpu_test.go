package multigpu_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/internal/device/devicetest"
	"github.com/radixlut/radixlut/multigpu"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/tfhe"
)

func keys(t *testing.T, seed byte) (*tfhe.ClientKey, *tfhe.ServerKey) {
	client, server, err := tfhe.GenerateTestKeys(params.InsecureTest, [32]byte{seed})
	require.NoError(t, err)
	return client, server
}

func TestCPU(t *testing.T) {
	d, err := multigpu.CPU(multigpu.MaxMemory(1<<20), multigpu.MaxUnused(0), multigpu.MaxPinned(4<<20), multigpu.MaxUnusedPinned(0), multigpu.MaxStreams(2))
	require.NoError(t, err)
	require.Equal(t, "cpu", d.String())
	require.NotEmpty(t, d.Info().Name)

	_, server := keys(t, 1)
	_, err = multigpu.NewGroup(t.Context(), server, d)
	require.ErrorIs(t, err, multigpu.ErrOutOfMemory)
	require.Regexp(t, `keyswitch key: .* need 1.2 MiB .* limit is 1.0 MiB`, err.Error())
	require.NoError(t, d.Close())

	_, err = multigpu.NewGroup(t.Context(), server, d)
	require.ErrorIs(t, err, multigpu.ErrClosed)
	_, err = multigpu.CPU(multigpu.MaxStreams(0))
	require.ErrorContains(t, err, "at least one stream")
}

func TestBadGroups(t *testing.T) {
	d := devicetest.New(t).Open()
	_, server := keys(t, 1)
	for want, devices := range map[string][]*multigpu.Device{
		"at least one device": nil,
		"entry 1":             {d, nil},
		"never opened":        {new(multigpu.Device)},
		"twice":               {d, d},
	} {
		_, err := multigpu.NewGroup(t.Context(), server, devices...)
		require.ErrorContains(t, err, want)
		_, err = multigpu.DryRun(params.Default, devices, nil)
		require.ErrorContains(t, err, want)
	}
	for _, key := range []*tfhe.ServerKey{nil, {}} {
		_, err := multigpu.NewGroup(t.Context(), key, d)
		require.ErrorIs(t, err, tfhe.ErrWrongKey)
	}
	_, err := multigpu.DryRun(params.Set{}, []*multigpu.Device{d}, nil)
	require.ErrorIs(t, err, params.ErrInvalid)
	for _, g := range []*multigpu.Group{nil, {}} {
		_, err := g.NewBlocks(1)
		require.ErrorContains(t, err, "nil or was never opened")
	}
}

func TestBlocks(t *testing.T) {
	ctx := t.Context()
	d := devicetest.New(t).Open()
	client, server := keys(t, 1)
	stranger, _ := keys(t, 2)
	g, err := multigpu.NewGroup(ctx, server, d)
	require.NoError(t, err)
	for _, n := range []int{-1, 0, 1<<24 + 1} {
		_, err := g.NewBlocks(n)
		require.ErrorContains(t, err, "a buffer holds 1 to")
	}
	b, err := g.NewBlocks(3)
	require.NoError(t, err)
	require.NoError(t, g.Close())
	require.NoError(t, g.Close())
	_, err = g.NewBlocks(1)
	require.ErrorIs(t, err, multigpu.ErrClosed)

	three, err := client.Encrypt(3)
	require.NoError(t, err)
	six, err := three.Add(three)
	require.NoError(t, err)
	require.NoError(t, b.Upload(ctx, 1, three, six))
	require.NoError(t, b.Upload(ctx, 3))
	cts, err := b.Download(ctx, 1, 2)
	require.NoError(t, err)
	for i, c := range cts {
		m, err := client.Decrypt(c)
		require.NoError(t, err)
		require.Equal(t, []int{3 * (i + 1), 3 * (i + 1), i + 1}, []int{m, c.Degree(), c.NoiseLevel()})
	}

	foreign, err := stranger.Encrypt(0)
	require.NoError(t, err)
	require.ErrorIs(t, b.Upload(ctx, 0, foreign), tfhe.ErrWrongKey)
	require.ErrorContains(t, b.Upload(ctx, 0, three, nil), "ciphertext 1 is nil")
	require.ErrorContains(t, b.Upload(ctx, 2, three, three), "out of range")
	require.ErrorContains(t, b.Upload(ctx, -1, three), "out of range")
	_, err = b.Download(ctx, 0, 1)
	require.ErrorContains(t, err, "block 0 was never written")
	_, err = b.Download(ctx, 1, -1)
	require.ErrorContains(t, err, "out of range")

	require.ErrorContains(t, d.Close(), "in use")
	require.NoError(t, b.Close())
	require.NoError(t, b.Close())
	require.ErrorIs(t, b.Upload(ctx, 0, three), multigpu.ErrClosed)
	for _, b := range []*multigpu.Blocks{nil, {}} {
		require.ErrorContains(t, b.Upload(ctx, 0, three), "nil or was not made")
		require.Error(t, b.Close())
	}
}

func TestDryRunOfAKey(t *testing.T) {
	c := devicetest.New(t)
	devices := c.OpenN(2)
	want, err := multigpu.DryRun(params.InsecureTest, devices, nil)
	require.NoError(t, err)
	require.Zero(t, c.Backend(devices[0]).Counts())

	_, server := keys(t, 1)
	g, err := multigpu.NewGroup(t.Context(), server, devices...)
	require.NoError(t, err)
	for i, d := range devices {
		got := d.MemoryStats()
		got.Device.Cached, got.Pinned.Cached = 0, 0
		require.Equal(t, want[i], got)
	}
	require.NoError(t, g.Close())
}
