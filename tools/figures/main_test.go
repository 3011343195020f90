package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDocsShowTheRecordedFigures(t *testing.T) {
	const docs = "../../docs"
	files, err := render(docs)
	require.NoError(t, err)
	assert.Contains(t, files[pageFile], "| `lookup/4096` |")
	assert.NotContains(t, files[chartFile], ">0.0×", "a case with no baseline has no bar")
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join(docs, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(got), "%s is out of date: go run ./tools/figures", name)
	}
}
