package scheme

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
)

// A Counter is the random stream of TFHE-rs: AES-128 of a 128-bit little-endian
// counter. The usual CTR mode counts big-endian, and agrees only on block 0.
type Counter struct {
	block cipher.Block
	first word128
	skip  int
}

// NewCounter returns the stream of a key, from block 0 on.
func NewCounter(key [16]byte) *Counter { return &Counter{block: newAES(key[:])} }

// NewXOF returns the stream that TFHE-rs derives from a byte string. The string,
// padded and followed by its length in bits, is CBC-encrypted under the zero
// key; the last block is the stream's key, and the one before its first counter.
func NewXOF(input []byte) *Counter {
	const size = aes.BlockSize
	var zero [size]byte
	chain := make([]byte, size+(len(input)+size-1)/size*size+size)
	copy(chain[size:], input)
	binary.LittleEndian.PutUint64(chain[len(chain)-size:], 8*uint64(len(input)))
	cipher.NewCBCEncrypter(newAES(zero[:]), zero[:]).CryptBlocks(chain[size:], chain[size:])

	first, key := chain[len(chain)-2*size:], chain[len(chain)-size:]
	return &Counter{block: newAES(key), first: word128{binary.LittleEndian.Uint64(first), binary.LittleEndian.Uint64(first[8:])}}
}

// Advance returns the stream that starts a 128-bit number of blocks, and then a
// number of bytes, after c.
func (c *Counter) Advance(blocksLo, blocksHi uint64, bytes int) *Counter {
	return &Counter{c.block, c.first.add(word128{blocksLo, blocksHi}), c.skip + bytes}
}

// bytes returns n bytes of the stream, from offset on.
func (c *Counter) bytes(offset int64, n int) []byte {
	const size = aes.BlockSize
	offset += int64(c.skip)
	counter, skip := c.first.add(word128{lo: uint64(offset / size)}), int(offset%size)
	out := make([]byte, (skip+n+size-1)/size*size)
	for at := 0; at < len(out); at += size {
		binary.LittleEndian.PutUint64(out[at:], counter.lo)
		binary.LittleEndian.PutUint64(out[at+8:], counter.hi)
		counter = counter.add(word128{lo: 1})
	}
	for at := 0; at < len(out); at += size {
		c.block.Encrypt(out[at:], out[at:])
	}
	return out[skip:][:n]
}

// Row implements [Masks]. The rows lie end to end in the stream.
func (c *Counter) Row(dst []uint64, r int) {
	bytes := c.bytes(8*int64(len(dst))*int64(r), 8*len(dst))
	for i := range dst {
		dst[i] = binary.LittleEndian.Uint64(bytes[8*i:])
	}
}
