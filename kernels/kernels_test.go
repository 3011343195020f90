package kernels

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed build.sh *.cu *.cuh
var sources embed.FS

//go:embed kernels.sum
var recorded string

func TestImageIsBuiltFromTheseSources(t *testing.T) {
	files, err := sources.ReadDir(".")
	require.NoError(t, err)
	var sums strings.Builder
	for _, file := range files {
		text, err := sources.ReadFile(file.Name())
		require.NoError(t, err)
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(text), file.Name())
	}
	fmt.Fprintf(&sums, "%x  kernels.fatbin\n", sha256.Sum256(Image()))
	require.Equal(t, recorded, sums.String(), `the embedded image is older than its sources: run "make kernels"`)
}
