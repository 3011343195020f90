package tfhe_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/tfhe"
)

func newClient(t *testing.T) *tfhe.ClientKey {
	client, server, err := tfhe.GenerateKeys(params.InsecureTest)
	require.NoError(t, err)
	assert.Equal(t, client.ID(), server.ID())
	assert.False(t, client.ForTests() || server.ForTests())
	return client
}

func TestRoundTrip(t *testing.T) {
	client := newClient(t)
	for m := range 4 {
		c, err := client.Encrypt(m)
		require.NoError(t, err)
		got, err := client.Decrypt(c)
		require.NoError(t, err)
		assert.Equal(t, []int{m, 3, 1}, []int{got, c.Degree(), c.NoiseLevel()})
	}
	for _, m := range []int{-1, 4, 256} {
		_, err := client.Encrypt(m)
		require.ErrorIs(t, err, tfhe.ErrRange)
	}
}

func TestAddTracksBounds(t *testing.T) {
	client := newClient(t)
	three, err := client.Encrypt(3)
	require.NoError(t, err)
	sum := three
	for range 9 {
		sum, err = sum.Add(three)
		require.NoError(t, err)
	}
	got, err := client.Decrypt(sum)
	require.NoError(t, err)
	assert.Equal(t, []int{30, 30, 10}, []int{got, sum.Degree(), sum.NoiseLevel()})
	_, err = sum.Add(three)
	require.ErrorIs(t, err, tfhe.ErrRange)
}

func TestWrongKeyNamesBothSides(t *testing.T) {
	a, b := newClient(t), newClient(t)
	x, err := a.Encrypt(1)
	require.NoError(t, err)
	y, err := b.Encrypt(1)
	require.NoError(t, err)
	_, errDecrypt := b.Decrypt(x)
	_, errAdd := x.Add(y)
	for _, err := range []error{errDecrypt, errAdd} {
		require.ErrorIs(t, err, tfhe.ErrWrongKey)
		assert.ErrorContains(t, err, a.ID())
		assert.ErrorContains(t, err, b.ID())
	}
}

func TestEmptyValuesAreErrors(t *testing.T) {
	_, _, err := tfhe.GenerateKeys(params.Set{})
	require.ErrorIs(t, err, params.ErrInvalid)
	client := newClient(t)
	good, err := client.Encrypt(1)
	require.NoError(t, err)
	for _, key := range []*tfhe.ClientKey{nil, {}} {
		_, err = key.Encrypt(1)
		require.Error(t, err)
		_, err = key.Decrypt(good)
		require.Error(t, err)
		require.Zero(t, key.Params())
	}
	for _, c := range []*tfhe.Ciphertext{nil, {}} {
		_, err = client.Decrypt(c)
		require.Error(t, err)
		_, err = c.Add(good)
		require.Error(t, err)
		_, err = good.Add(c)
		require.Error(t, err)
		require.Zero(t, c.Degree())
	}
	for _, key := range []*tfhe.ServerKey{nil, {}} {
		_, err = key.With(client)
		require.Error(t, err)
		require.Zero(t, key.Params())
		require.Empty(t, key.Parts())
	}
}

func TestSeedDeterminesKeys(t *testing.T) {
	a, server, err := tfhe.GenerateTestKeys(params.InsecureTest, [32]byte{1})
	require.NoError(t, err)
	b, _, err := tfhe.GenerateTestKeys(params.InsecureTest, [32]byte{1})
	require.NoError(t, err)
	assert.Equal(t, a.ID(), b.ID())
	assert.True(t, a.ForTests() && server.ForTests())
}

func TestPrintingShowsNoSecret(t *testing.T) {
	client := newClient(t)
	for _, verb := range []string{"%v", "%+v", "%#v", "%x", "%d", "%s"} {
		assert.Equal(t, "client key "+client.ID(), fmt.Sprintf(verb, client))
		assert.Less(t, len(fmt.Sprintf(verb, *client)), 400, "a copy prints its key bits with %s", verb)
	}
}
