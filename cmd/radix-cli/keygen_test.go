package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeygenKeepsKeysThatExist(t *testing.T) {
	s := withKeys(t)
	const keygen = "keygen --dir K --params insecure_test"
	client := s.read("K/client.key")
	s.run(keygen).fails(exitFailure, "client.key", "--force")
	s.run(keygen+" --with random").fails(exitFailure, "--from "+filepath.Join("K", "client.key")+" keeps it")
	assert.Equal(t, client, s.read("K/client.key"))

	require.NoError(t, os.Chmod(s.path("K/client.key"), 0o644))
	s.ok(keygen + " --force")
	assert.NotEqual(t, client, s.read("K/client.key"))
	if info, err := os.Stat(s.path("K/client.key")); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o600, info.Mode())
	}

	require.NoError(t, os.Remove(s.path("K/client.key")))
	s.run(keygen).fails(exitFailure, "server.key", "--force")
	assert.Equal(t, []string{"server.key"}, s.list("K"))
}

func TestKeygenFromAClientKey(t *testing.T) {
	s := withKeys(t)
	s.ok("keygen --dir up/load --from K/client.key")
	assert.Equal(t, []string{"server.key"}, s.list("up/load"))
	assert.True(t, s.read("K/server.key") == s.read("up/load/server.key"))

	s.ok("keygen --dir same --from K/client.key --params insecure_test")
	s.run("keygen --dir other --from K/client.key --params insecure_test_classic").fails(exitUsage, "has the parameter set insecure_test,")
	s.run("keygen --dir K --from K/client.key").fails(exitFailure, "--force")
	s.run("keygen --dir L --from K/server.key").fails(exitFailure, "not a client key")
	s.ok("keygen --dir L --params insecure_test")
	s.run("keygen --dir L --from K/client.key --force").fails(exitFailure, "is another key than")
	s.write("up/server.key", s.read("K/client.key"))
	s.run("keygen --dir up --from up/server.key --force").fails(exitFailure, "it is the client key")
}

func TestSeededKeysRepeatAndAreMarked(t *testing.T) {
	s := newShell(t)
	keygen := "keygen --params insecure_test --seed " + strings.Repeat("aB", 32) + " --dir "
	s.ok(keygen + "K")
	s.ok(keygen + "L")
	assert.True(t, s.read("K/client.key")+s.read("K/server.key") == s.read("L/client.key")+s.read("L/server.key"))

	first := s.run("encrypt --key K/client.key --type u8 --out a.ct 1")
	assert.Contains(t, first.stderr, "insecure_test is insecure")
	assert.Contains(t, first.stderr, "made from a chosen seed")
	s.encrypt("b.ct", "u8", "1")
	assert.NotEqual(t, s.read("a.ct"), s.read("b.ct"), "encryption is random under any key")
	assert.Contains(t, s.ok("inspect K/server.key"), "for tests: true\n")
}
