package radix

import (
	"errors"
	"fmt"
	"io"

	"github.com/radixlut/radixlut/internal/frame"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/value"
	"github.com/radixlut/radixlut/params"
)

// A type is stored as its kind, 'b', 'u' or 'i', and its width in 16 bits.
const (
	typeTag   = "TYPE"
	typeBytes = 3
)

// A ListWriter writes a [List] a value at a time. The first value sets the type
// and the key. After an error the file is unfinished, and no reader accepts it.
type ListWriter struct {
	w     io.Writer
	file  *frame.Writer // nil until the first value
	typ   Type
	owner scheme.Owner
	err   error
}

// NewListWriter returns a writer of one ciphertext file. It makes a few small
// writes for each value, so w should be buffered.
func NewListWriter(w io.Writer) *ListWriter { return &ListWriter{w: w} }

// Write adds an encrypted value to the list.
func (w *ListWriter) Write(v *Value) error {
	if w.err == nil {
		w.err = w.write(v)
	}
	return w.err
}

func (w *ListWriter) write(v *Value) error {
	core := v.core()
	switch {
	case core.Digits() != nil:
		return fmt.Errorf("%w: a ciphertext file cannot hold a %v", ErrType, v)
	case core.Blocks() == nil:
		return value.ErrEmpty
	case w.file == nil:
		w.typ, w.owner = v.Type(), core.Owner()
		w.file = frame.NewWriter(w.w, frame.Header{Kind: frame.Values, Owner: w.owner})
		w.file.Record(typeTag, []byte{w.typ.String()[0], byte(w.typ.Bits()), byte(w.typ.Bits() >> 8)})
	case v.Type() != w.typ:
		return fmt.Errorf("%w: a list of %v cannot hold a %v", ErrType, w.typ, v.Type())
	}
	if err := core.Check(w.owner); err != nil {
		return err
	}
	w.file.Blocks(core.Blocks())
	return w.file.Err()
}

// Close finishes the file, and leaves the underlying writer open. It is an error
// if no value was written.
func (w *ListWriter) Close() error {
	switch {
	case w.err != nil:
		return w.err
	case w.file == nil:
		return errors.New("a ciphertext file needs at least one value")
	}
	_, err := w.file.End()
	w.err = fmt.Errorf("the list is %w", ErrClosed)
	return err
}

func (w *ListWriter) written() int64 {
	if w.file == nil {
		return 0
	}
	return w.file.Written()
}

// A ListReader reads a [List] a value at a time, in memory that does not grow
// with its length.
type ListReader struct {
	file    *frame.Reader
	typ     Type
	started bool
	err     error
}

// NewListReader reads the start of a ciphertext file. The reader makes a few
// small reads for each value, so r should be buffered.
func NewListReader(r io.Reader) (*ListReader, error) {
	file, err := frame.NewReader(r, frame.Values)
	if err != nil {
		return nil, err
	}
	b, err := file.Expect(typeTag, typeBytes)
	if err != nil {
		return nil, err
	}
	bits := int(b[1]) | int(b[2])<<8
	t := map[byte]Type{'b': Bool, 'u': Uint(bits), 'i': Int(bits)}[b[0]]
	if t.core().Validate() != nil || t.Bits() != bits {
		return nil, fmt.Errorf("%w: this release has no type of kind %q and %d bits", ErrVersion, b[0], bits)
	}
	return &ListReader{file: file, typ: t}, nil
}

// Type returns the type of the values.
func (r *ListReader) Type() Type { return r.typ }

// Params returns the parameter set of the values.
func (r *ListReader) Params() params.Set { return r.file.Owner.Params }

// KeyID returns the identifier of the key set that the values are encrypted under.
func (r *ListReader) KeyID() string { return r.file.Owner.ID.String() }

// Read returns the next value once its checksum has held. It returns io.EOF only
// at the end of a file that is whole, and repeats any error from then on.
func (r *ListReader) Read() (*Value, error) {
	if r.err != nil {
		return nil, r.err
	}
	blocks, err := r.file.Blocks(r.typ.core().Blocks())
	if errors.Is(err, io.EOF) && !r.started {
		err = frame.Damaged("it holds no value")
	}
	if r.started, r.err = true, err; err != nil {
		return nil, err
	}
	return (*Value)(value.New(r.file.Owner, r.typ.core(), blocks)), nil
}
