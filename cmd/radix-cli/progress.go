package main

import (
	"iter"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	unknownTotal = -1

	progressDelay = 700 * time.Millisecond // quick work shows no bar
	progressTick  = 100 * time.Millisecond
)

// screen guards the last line of the terminal, which a bar takes.
var screen struct {
	sync.Mutex
	bar *progressbar.ProgressBar
}

// A progress counts the steps of some work. Its bar shows on stderr only if that
// is a terminal, and leaves no trace.
type progress struct {
	done atomic.Int64
	stop func()
}

// startProgress begins work of the given number of steps, or of unknownTotal.
func startProgress(label string, total int) *progress {
	p := &progress{stop: func() {}}
	if !isTerminal(os.Stderr) {
		return p
	}
	quit := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { p.draw(label, total, quit) })
	p.stop = sync.OnceFunc(func() {
		close(quit)
		drawing.Wait()
	})
	return p
}

// step counts one step, from any goroutine.
func (p *progress) step() { p.done.Add(1) }

// counted is seq with a step of p for each of its values.
func counted[T any](seq iter.Seq[T], p *progress) iter.Seq[T] {
	return func(yield func(T) bool) {
		seq(func(v T) bool {
			defer p.step()
			return yield(v)
		})
	}
}

func (p *progress) draw(label string, total int, quit <-chan struct{}) {
	options := []progressbar.Option{
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWidth(24),
		progressbar.OptionSetSpinnerChangeInterval(0), // no goroutine of its own
		progressbar.OptionClearOnFinish(),
	}
	if total != unknownTotal {
		options = append(options, progressbar.OptionShowCount())
	}
	bar := progressbar.NewOptions(total, options...)
	defer aboveProgress(func() {})
	for wait := progressDelay; ; wait = progressTick {
		select {
		case <-quit:
			return
		case <-time.After(wait):
		}
		screen.Lock()
		screen.bar = bar
		_ = bar.Set64(p.done.Load())
		_ = bar.RenderBlank()
		screen.Unlock()
	}
}

// aboveProgress takes the bar away for print, until its next tick.
func aboveProgress(print func()) {
	screen.Lock()
	defer screen.Unlock()
	if screen.bar != nil {
		_ = screen.bar.Clear()
		screen.bar = nil
	}
	print()
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// stdout is os.Stdout for results that are printed while a bar may be showing.
type stdout struct{}

func (stdout) Write(p []byte) (n int, err error) {
	if !isTerminal(os.Stdout) {
		return os.Stdout.Write(p) // a full pipe must not hold up the notice of Ctrl-C
	}
	aboveProgress(func() { n, err = os.Stdout.Write(p) })
	return n, err
}
