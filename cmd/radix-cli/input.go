package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math/big"
	"os"

	"github.com/radixlut/radixlut/internal/text"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

// inFile puts the name of a file, once, before its error.
func inFile(name string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func readFile[T any](name string, read func(io.Reader) (T, error)) (v T, err error) {
	f, err := os.Open(name)
	if err == nil {
		defer func() { _ = f.Close() }()
		v, err = read(f)
	}
	if err != nil {
		return v, inFile(name, err)
	}
	return v, nil
}

// A key is either half of a key set.
type key interface {
	ID() string
	Params() params.Set
	ForTests() bool
}

// loadKey reads a key, and warns if it protects nothing.
func loadKey[K key](name string, read func(io.Reader) (K, error)) (K, error) {
	defer startProgress("reading the key", unknownTotal).stop()
	k, err := readFile(name, read)
	if err == nil {
		warnIfWeak(k)
	}
	return k, err
}

func warnIfWeak(k key) {
	if !k.Params().Secure() {
		notice("warning: the parameter set %v is insecure, and only for tests", k.Params())
	}
	if k.ForTests() {
		notice("warning: this key was made from a chosen seed, and is only for tests")
	}
}

// A column is an open ciphertext file.
type column struct {
	*radix.ListReader
	name  string
	file  *os.File
	count int // unknownTotal for a pipe
}

// openColumn opens a ciphertext file under k, which came from the file keyName.
// It reads a file through once, so that damage is found before any work is done
// or any value is printed. A pipe is checked as it goes.
func openColumn(name string, k key, keyName string) (*column, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, inFile(name, err)
	}
	c := &column{name: name, file: f, count: unknownTotal}
	if err := c.start(k, keyName); err != nil {
		c.close()
		return nil, inFile(name, err)
	}
	return c, nil
}

func (c *column) start(k key, keyName string) (err error) {
	start, seekErr := c.file.Seek(0, io.SeekCurrent)
	if c.ListReader, err = radix.NewListReader(bufio.NewReader(c.file)); err != nil {
		return err
	}
	if c.KeyID() != k.ID() || c.Params() != k.Params() {
		return fmt.Errorf("%w: it is encrypted under key %s (%v), and %s is key %s (%v)",
			radix.ErrWrongKey, c.KeyID(), c.Params(), keyName, k.ID(), k.Params())
	}
	if info, err := c.file.Stat(); seekErr != nil || err != nil || !info.Mode().IsRegular() {
		return err
	}
	if c.count, err = countValues(c.ListReader); err != nil {
		return err
	}
	if _, err := c.file.Seek(start, io.SeekStart); err != nil {
		return err
	}
	c.ListReader, err = radix.NewListReader(bufio.NewReader(c.file))
	return err
}

func countValues(r *radix.ListReader) (int, error) {
	defer startProgress("checking the file", unknownTotal).stop()
	for n := 0; ; n++ {
		if _, err := r.Read(); errors.Is(err, io.EOF) {
			return n, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// next returns the next value, or nil at the end.
func (c *column) next() (*radix.Value, error) {
	v, err := c.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, inFile(c.name, err)
	}
	return v, nil
}

// values yields each value, and counts it as a step of p.
func (c *column) values(p *progress) iter.Seq2[*radix.Value, error] {
	return func(yield func(*radix.Value, error) bool) {
		for {
			v, err := c.next()
			if v == nil && err == nil || !yield(v, err) || err != nil {
				return
			}
			p.step()
		}
	}
}

func (c *column) close() { _ = c.file.Close() }

// stdinRows reads rows of clear values from stdin, and shows that it is at work
// unless someone is typing them.
func stdinRows(types []radix.Type, label string) iter.Seq2[[]*big.Int, error] {
	return func(yield func([]*big.Int, error) bool) {
		if isTerminal(os.Stdin) {
			notice("reading %s a line, until end of input", text.Count(len(types), "value"))
		} else {
			defer startProgress(label, unknownTotal).stop()
		}
		gap := func(line int) {
			notice("stdin: line %d is blank and makes no row, so the rows after it move up", line)
		}
		for row, err := range text.Rows(os.Stdin, types, gap) {
			if err != nil {
				err = inFile("stdin", err)
			}
			if !yield(row, err) {
				return
			}
		}
	}
}
