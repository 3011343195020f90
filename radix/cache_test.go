package radix

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/radixlut/radixlut/params"
)

func TestTheCacheKeepsWhatIsUsed(t *testing.T) {
	cache := newProgramCache(params.Default)
	get := func(bits int) *Program {
		op := operation{name: "Not", count: 1, operands: [3]operand{{typ: Uint(bits)}}}
		p, err := cache.get(t.Context(), op, func(c *Circuit, in []Var) { c.Output(in[0].Not()) })
		require.NoError(t, err)
		return p
	}
	hot, cold := get(2), get(4)
	for i := range maxCachedPrograms {
		get(6 + 2*i)
		require.Same(t, hot, get(2))
	}
	assert.Len(t, cache.entries, maxCachedPrograms)
	assert.NotSame(t, cold, get(4))
}
