package radix_test

import (
	"fmt"
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
	"github.com/radixlut/radixlut/tfhe"
)

func TestTypeNames(t *testing.T) {
	for name, want := range map[string]radix.Type{"bool": radix.Bool, "u2": radix.Uint(2), "u64": radix.U64, "i8": radix.I8, "i2048": radix.Int(2048)} {
		got, err := radix.ParseType(name)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, name, got.String())
	}
	for _, name := range []string{"", "u", "u0", "u1", "i7", "u-2", "u+8", "u08", "u2050", "U8", "x8", "u99999999999999999999"} {
		_, err := radix.ParseType(name)
		assert.ErrorIs(t, err, radix.ErrType, name)
	}
}

func roundTrip[T radix.Native](t *testing.T, typ radix.Type, xs ...T) {
	for _, x := range xs {
		for _, v := range []*radix.Value{radix.Encrypt(testKeys().client, x), radix.Clear(x)} {
			got, err := radix.Decrypt[T](testKeys().client, v)
			require.NoError(t, err)
			assert.Equal(t, x, got)
			assert.Equal(t, typ, v.Type())
		}
	}
}

func TestGoValuesRoundTrip(t *testing.T) {
	type cents int32
	roundTrip(t, radix.Bool, false, true)
	roundTrip[uint8](t, radix.U8, 0, 255)
	roundTrip[int16](t, radix.I16, math.MinInt16, -1, math.MaxInt16)
	roundTrip[cents](t, radix.I32, -250)
	roundTrip[uint64](t, radix.U64, 1, math.MaxUint64)
	roundTrip[int64](t, radix.I64, math.MinInt64, math.MaxInt64)
}

func TestNumbersOfAnyWidthRoundTrip(t *testing.T) {
	k, rng := testKeys(), seeded(1)
	for _, typ := range []radix.Type{radix.Int(2), radix.Uint(10), radix.Int(162), radix.Uint(2048)} {
		for range 8 {
			n := draw(rng, typ)
			assert.Equal(t, fmt.Sprint(nums(n)), k.text(k.encrypt(typ, n)))
		}
	}
}

func TestEncryptionRefusesMistakes(t *testing.T) {
	k := testKeys()
	for _, test := range []struct {
		key  *radix.ClientKey
		typ  radix.Type
		n    *big.Int
		want error
	}{
		{k.client, radix.U8, num(256), radix.ErrRange},
		{k.client, radix.U8, num(-1), radix.ErrRange},
		{k.client, radix.I8, num(128), radix.ErrRange},
		{k.client, radix.Bool, num(2), radix.ErrRange},
		{k.client, radix.U8, nil, radix.ErrRange},
		{k.client, radix.Uint(1), num(0), radix.ErrType},
		{k.client, 0, num(0), radix.ErrType},
		{nil, radix.U8, num(0), radix.ErrWrongKey},
		{new(radix.ClientKey), radix.U8, num(0), radix.ErrWrongKey},
	} {
		_, err := radix.EncryptBig(test.key, test.typ, test.n)
		assert.ErrorIs(t, err, test.want, "%v as %v", test.n, test.typ)
	}

	v := radix.Encrypt(k.client, uint8(1))
	_, err := radix.Decrypt[int8](k.client, v)
	assert.ErrorIs(t, err, radix.ErrType)
	assert.ErrorContains(t, err, "the value is u8, and a Go int8 needs i8")
	_, err = radix.Decrypt[uint8](otherKeys().client, v)
	assert.ErrorIs(t, err, radix.ErrWrongKey)
	assert.ErrorContains(t, err, v.KeyID())
	assert.ErrorContains(t, err, otherKeys().client.ID())
	for _, empty := range []*radix.Value{radix.Encrypt(nil, true), new(radix.Value)} {
		_, err = radix.Decrypt[bool](k.client, empty)
		assert.ErrorIs(t, err, radix.ErrOperand)
		assert.Equal(t, "<no value>", empty.String())
	}
}

func TestBlocks(t *testing.T) {
	k := testKeys()
	v := radix.Encrypt(k.client, uint8(0b11_00_10_01))
	var digits []int
	for _, b := range v.Blocks() {
		d, err := k.client.Decrypt(b)
		require.NoError(t, err)
		digits = append(digits, d)
	}
	assert.Equal(t, []int{1, 2, 0, 3}, digits)
	back, err := radix.FromBlocks(radix.U8, v.Blocks())
	require.NoError(t, err)
	assert.Equal(t, hash(v), hash(back))

	fresh, bit := v.Blocks()[0], radix.Encrypt(k.client, true).Blocks()[0]
	carrying, err := fresh.Add(fresh)
	require.NoError(t, err)
	noisy, err := bit.Add(bit)
	require.NoError(t, err)
	for _, test := range []struct {
		second *tfhe.Ciphertext
		want   error
	}{
		{carrying, radix.ErrRange},
		{carrying, tfhe.ErrRange},
		{noisy, params.ErrNoise},
		{radix.Encrypt(otherKeys().client, true).Blocks()[0], radix.ErrWrongKey},
		{nil, radix.ErrOperand},
	} {
		_, err := radix.FromBlocks(radix.Uint(4), []*tfhe.Ciphertext{fresh, test.second})
		assert.ErrorIs(t, err, test.want)
	}
	_, err = radix.FromBlocks(radix.Bool, []*tfhe.Ciphertext{fresh})
	assert.ErrorIs(t, err, radix.ErrRange)
	_, err = radix.FromBlocks(radix.U16, v.Blocks())
	assert.ErrorIs(t, err, radix.ErrType)
}
