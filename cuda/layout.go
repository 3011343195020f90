package cuda

import (
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/scheme/fft"
)

// A layout is a key as the kernels read it. Package scheme expands a key chunk by
// chunk, and the layout puts each chunk in the order in which a warp loads it. The
// key of a rotation starts with the constants of its transform.
type layout struct {
	shape scheme.Shape
	schedule
}

const (
	lanes        = 32
	stripColumns = 16 // the columns of a keyswitch key that one warp multiplies
)

// constants mirrors Constants in kernels/rotation.cuh.
type constants struct {
	root    [scheme.N]complex128
	twiddle [fft.Points]complex128
}

// doubleConstants mirrors Constants in kernels/squash.cuh.
type doubleConstants struct {
	root    [scheme.N]fft.Complex
	twiddle fft.DoublePoly
}

func (b *backend) Layout(s scheme.Shape) (device.Layout, error) {
	return &layout{s, schedule{
		multiprocessors: b.gpu.multiprocessors, watchdog: b.gpu.watchdog != 0,
		hopper: b.program.narrow.hopper, wide: b.program.wide != kernel{}, twin: b.program.twin != kernel{},
	}}, nil
}

func (l *layout) Shape() scheme.Shape { return l.shape }

func (l *layout) constantsBytes() int {
	switch l.shape.Method() {
	case scheme.BySwitching:
		return 0
	case scheme.BySquashing:
		return device.SizeOf[doubleConstants]()
	}
	return device.SizeOf[constants]()
}

func (l *layout) keyBytes() int {
	count, bytes := l.shape.Chunks()
	return l.constantsBytes() + count*bytes
}

func (l *layout) KeyChunks() []int {
	count, bytes := l.shape.Chunks()
	chunks := slices.Repeat([]int{bytes}, count)
	chunks[0] += l.constantsBytes()
	return chunks
}

func (l *layout) FillKey(dst []byte, key *scheme.Key, chunk int) error {
	if l.shape.Method() == scheme.BySwitching {
		return fillSlab(dst, key, chunk)
	}
	if chunk == 0 {
		l.fillConstants(dst)
		dst = dst[l.constantsBytes():]
	}
	words := device.View[float64](dst)
	if l.shape.Method() == scheme.BySquashing {
		return key.ExpandChunk(words, chunk)
	}

	buffer := steps.Get().(*step)
	defer steps.Put(buffer)
	if err := key.ExpandChunk(buffer[:len(words)], chunk); err != nil {
		return err
	}
	if l.shape.Method() == scheme.ByClassic {
		arrangeClassic(words, buffer)
	} else {
		arrangeMultiBit(words, buffer)
	}
	return nil
}

func (l *layout) fillConstants(dst []byte) {
	tables := fft.Constants()
	if l.shape.Method() != scheme.BySquashing {
		c := &device.View[constants](dst)[0]
		copy(c.root[:], tables.HalfRoot[:])
		c.twiddle = tables.Twiddle
		return
	}
	c, roots := &device.View[doubleConstants](dst)[0], fft.DoubleRoots()
	copy(c.root[:], fft.DoubleHalfRoots()[:])
	for i := range fft.Points {
		c.twiddle.Set(i, roots[tables.TwiddleExponent[i]])
	}
}

// fillSlab writes the order that kernels/keyswitch.cuh describes.
func fillSlab(dst []byte, key *scheme.Key, slab int) error {
	columns := key.Shape.SmallWords
	rows, strips := make([]uint32, scheme.SlabRows*columns), device.View[[2][4][lanes][4][4]byte](dst)
	if err := key.ExpandSlab(rows, slab); err != nil {
		return err
	}
	for column := range columns {
		for row := 0; row < scheme.SlabRows; row += 4 { // the bytes of four rows lie side by side
			words, half := rows[row*columns+column:], &strips[column/stripColumns][row/32]
			w0, w1, w2, w3 := words[0], words[columns], words[2*columns], words[3*columns]
			lane, at := column%8*4+row/4%4, row/16%2*2+column/8%2
			for b := range half {
				half[b][lane][at] = [4]byte{byte(w0), byte(w1), byte(w2), byte(w3)}
				w0, w1, w2, w3 = w0>>8, w1>>8, w2>>8, w3>>8
			}
		}
	}
	return nil
}

// A step has room for a chunk of either kind of bootstrap key: for each frequency,
// up to 16 matrices of 8 numbers.
type step [fft.Points * scheme.Subsets * 8]float64

var steps = sync.Pool{New: func() any { return new(step) }}

// arrangeMultiBit writes the order that kernels/bundle.cuh describes.
func arrangeMultiBit(dst []float64, src *step) {
	const quadWords = len(src) / quads
	for at := 0; at < len(dst); at += 2 * lanes { // half a frequency: 8 matrices
		quad := int(bits.Reverse8(uint8(at / quadWords)))
		for lane := range lanes {
			from := quad*quadWords + at%quadWords + lane%4*8 + lane/4
			dst[at+2*lane], dst[at+2*lane+1] = src[from], src[from+4*8]
		}
	}
}

// arrangeClassic writes the order that kernels/classic.cuh describes. The thread
// and the half of a quad are those of kernels/rotor.cuh.
func arrangeClassic(dst []float64, src *step) {
	const threads = 128
	for quad := range quads {
		thread, half := quad/64*32+quad%8*4+quad/16%4, quad/8%2
		for i := range 16 { // 4 entries at each of 4 frequencies
			copy(dst[2*((16*half+i)*threads+thread):][:2], src[2*(16*quad+i):])
		}
	}
}

// bytesOf returns the memory of v.
func bytesOf[T any](v ...T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), len(v)*device.SizeOf[T]())
}
