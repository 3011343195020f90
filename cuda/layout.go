package cuda

import (
	"sync"
	"unsafe"

	"github.com/radixlut/radixlut/internal/device"
	"github.com/radixlut/radixlut/internal/fft"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/params"
)

// A layout is a key as the kernels read it: the transform's constants, the
// slabs of the keyswitch key, then the steps of the bootstrap key. Both keys lie
// as the fragments of a matrix instruction, a lane's share after another's.
type layout struct {
	set params.Set
	schedule

	steps, slabs, columns int
}

const (
	lanes        = 32
	slabRows     = 64 // of the keyswitch key
	stripColumns = 16

	constantsBytes = int(unsafe.Sizeof(constants{}))
	stepBytes      = int(unsafe.Sizeof(scheme.KeyStep{}))
)

// constants mirrors Constants in kernels/rotation.cuh.
type constants struct {
	root, twiddle [fft.Points]complex128
	exponent      [fft.Points]uint16
}

func (b *backend) Layout(set params.Set) (device.Layout, error) {
	if err := set.Validate(); err != nil {
		return nil, err
	}
	return &layout{
		set:      set,
		schedule: schedule{multiprocessors: b.gpu.multiprocessors, hopper: b.program.hopper},
		steps:    scheme.Steps(set),
		slabs:    scheme.KeyswitchRows(set) / slabRows,
		columns:  scheme.SmallWords(set),
	}, nil
}

func (l *layout) Params() params.Set { return l.set }

func (l *layout) slabBytes() int       { return slabRows * l.columns * 4 }
func (l *layout) bootstrapOffset() int { return constantsBytes + l.slabs*l.slabBytes() }
func (l *layout) keyBytes() int        { return l.bootstrapOffset() + l.steps*stepBytes }

func (l *layout) KeyPieces() []int {
	pieces := []int{constantsBytes}
	for range l.slabs {
		pieces = append(pieces, l.slabBytes())
	}
	for range l.steps {
		pieces = append(pieces, stepBytes)
	}
	return pieces
}

func (l *layout) FillKey(dst []byte, key *scheme.ServerKey, piece int) {
	switch {
	case piece == 0:
		c, tables := view[constants](dst), fft.Constants()
		copy(c.root[:], tables.Root[:])
		c.twiddle, c.exponent = tables.Twiddle, tables.Exponent
	case piece <= l.slabs:
		l.fillSlab(dst, key, piece-1)
	default:
		fillStep(view[[fft.Points][2][lanes][2]float64](dst), key, piece-1-l.slabs)
	}
}

// fillSlab writes the order that kernels/keyswitch.cuh describes.
func (l *layout) fillSlab(dst []byte, key *scheme.ServerKey, slab int) {
	type strip [2][4][lanes][16]byte
	rows := make([]uint32, slabRows*l.columns)
	key.ExpandKeyswitch(rows, slab*slabRows)
	for column := range l.columns {
		s := view[strip](dst[column/stripColumns*int(unsafe.Sizeof(strip{})):])
		for row := range slabRows {
			word, half := rows[row*l.columns+column], &s[row/8%2]
			lane, at := column%8*4+row/16, row/4%2*8+column/8%2*4+row%4
			for b := range half {
				half[b][lane][at] = byte(word >> (8 * b))
			}
		}
	}
}

var keySteps = sync.Pool{New: func() any { return new(scheme.KeyStep) }}

// fillStep writes the order that kernels/bundle.cuh describes.
func fillStep(dst *[fft.Points][2][lanes][2]float64, key *scheme.ServerKey, step int) {
	src := keySteps.Get().(*scheme.KeyStep)
	defer keySteps.Put(src)
	key.ExpandStep(src, step)
	for f := range dst {
		for half := range 2 {
			for lane := range lanes {
				subset, column := half*8+lane%4, lane/4
				dst[f][half][lane] = [2]float64{src[f][subset][column], src[f][subset+4][column]}
			}
		}
	}
}

// view returns the start of b, which is aligned for it, as a T.
func view[T any](b []byte) *T {
	var zero *T
	return (*T)(unsafe.Pointer(&b[:unsafe.Sizeof(*zero)][0]))
}

// bytesOf returns the memory of v.
func bytesOf[T any](v ...T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), len(v)*int(unsafe.Sizeof(v[0])))
}
