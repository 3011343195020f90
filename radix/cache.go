package radix

import (
	"context"
	"sync"

	"github.com/radixlut/radixlut/params"
)

const (
	maxCachedPrograms = 256
	// maxCachedLookups is about 200 MB of plans. The latest program stays even if
	// it is larger.
	maxCachedLookups = 1 << 21
)

// An operation says which program a direct call needs.
type operation struct {
	name      string
	objective Objective
	result    Type       // of a cast or a sum
	count     int        // of operands
	operands  [3]operand // any further ones are like the last
}

type operand struct {
	typ   Type
	clear bool
}

// A programCache holds the programs of direct calls, and drops those that were
// used least recently.
type programCache struct {
	set params.Set

	mu      sync.Mutex
	entries map[operation]*cacheEntry
	clock   uint64
	lookups int
}

type cacheEntry struct {
	used    uint64
	ready   chan struct{}
	program *Program // set, or err is, before ready is closed
	err     error
}

func newProgramCache(set params.Set) *programCache {
	return &programCache{set: set, entries: make(map[operation]*cacheEntry)}
}

// get returns the program for op. Callers that miss together share one
// compilation, which runs apart so that each can give up on it.
func (pc *programCache) get(ctx context.Context, op operation, build func(*Circuit, []Var)) (*Program, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	pc.mu.Lock()
	e := pc.entries[op]
	if e == nil {
		e = &cacheEntry{ready: make(chan struct{})}
		pc.entries[op] = e
		go pc.fill(e, op, build)
	}
	pc.clock++
	e.used = pc.clock
	pc.mu.Unlock()

	select {
	case <-e.ready:
		return e.program, e.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (pc *programCache) fill(e *cacheEntry, op operation, build func(*Circuit, []Var)) {
	p, err := compile(pc.set, op.objective, nil, func(c *Circuit) {
		inputs := make([]Var, op.count)
		for i := range inputs {
			if in := op.operands[min(i, len(op.operands)-1)]; in.clear {
				inputs[i] = c.ClearInput(in.typ)
			} else {
				inputs[i] = c.Input(in.typ)
			}
		}
		build(c, inputs)
	})

	pc.mu.Lock()
	defer pc.mu.Unlock()
	defer close(e.ready)
	if e.program, e.err = p, err; err != nil {
		delete(pc.entries, op)
		return
	}
	pc.lookups += p.Cost().Lookups
	for (len(pc.entries) > maxCachedPrograms || pc.lookups > maxCachedLookups) && pc.evict(e) {
	}
}

// evict drops the least recently used program other than keep, if there is one.
func (pc *programCache) evict(keep *cacheEntry) bool {
	var oldest *cacheEntry
	var key operation
	for op, e := range pc.entries {
		if e != keep && e.program != nil && (oldest == nil || e.used < oldest.used) {
			oldest, key = e, op
		}
	}
	if oldest == nil {
		return false
	}
	pc.lookups -= oldest.program.Cost().Lookups
	delete(pc.entries, key)
	return true
}
