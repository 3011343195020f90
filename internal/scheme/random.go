package scheme

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha3"
	"encoding/binary"
	"unsafe"

	"github.com/radixlut/radixlut/params"
)

// A Seed is the key of a random stream.
type Seed [32]byte

// NewSeed returns a seed from the operating system.
func NewSeed() Seed {
	var s Seed
	_, _ = rand.Read(s[:]) // never fails: it crashes the program instead
	return s
}

// Derive returns the seed for one purpose, by SHAKE256. The result reveals
// nothing of s, or of what s derives for another set, key part or purpose.
func (s Seed) Derive(set params.Set, part, purpose string) Seed {
	h := sha3.NewSHAKE256()
	for _, field := range []string{"radixlut seed v1", set.String(), part, purpose, string(s[:])} {
		_, _ = h.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(field))))
		_, _ = h.Write([]byte(field))
	}
	var out Seed
	_, _ = h.Read(out[:])
	return out
}

// A stream is AES-256 in counter mode, cut into independent rows: the counter
// is a row number and then a block number, each 64 bits and big-endian.
type stream struct{ block cipher.Block }

func newStream(seed Seed) stream {
	block, err := aes.NewCipher(seed[:])
	if err != nil {
		panic(err) // the key length is fixed
	}
	return stream{block}
}

// row fills dst with the start of a row, read as little-endian words.
func (s stream) row(dst []uint64, row int) {
	var counter [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[:], uint64(row))
	clear(dst)
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(dst))), 8*len(dst))
	cipher.NewCTR(s.block, counter[:]).XORKeyStream(bytes, bytes)
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		for i := range dst {
			dst[i] = binary.LittleEndian.Uint64(bytes[8*i:])
		}
	}
}

// bits fills dst with uniform bits, one to a word.
func (s stream) bits(dst []uint64) {
	s.row(dst, 0)
	for i := range dst {
		dst[i] &= 1
	}
}

// noise fills dst with TUniform samples: integers in [-2ᵇ, 2ᵇ], the two ends
// with half the weight of the others.
func (s stream) noise(dst []uint64, row, boundLog int) {
	s.row(dst, row)
	for i, u := range dst {
		u &= 1<<(boundLog+2) - 1
		dst[i] = u>>1 + u&1 - 1<<boundLog
	}
}
