package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests of this package drive the built binary, as a user would.

var buildDir string

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(buildDir)
}

var binary = sync.OnceValues(func() (path string, err error) {
	if buildDir, err = os.MkdirTemp("", "radix-cli"); err != nil {
		return "", err
	}
	path = filepath.Join(buildDir, "radix-cli")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// noGPU hides any card, so that the tests see the same machine everywhere.
const noGPU = "CUDA_VISIBLE_DEVICES=-1"

// A shell is an empty directory to run commands in.
type shell struct {
	*testing.T
	dir string
}

func newShell(t *testing.T) shell { return shell{t, t.TempDir()} }

// withKeys is a shell with an insecure key set in K.
func withKeys(t *testing.T) shell {
	s := newShell(t)
	s.ok("keygen --dir K --params insecure_test")
	return s
}

// command splits line at its spaces, and adds the rest as they are.
func (s shell) command(line string, rest ...string) *exec.Cmd {
	path, err := binary()
	require.NoError(s, err)
	cmd := exec.CommandContext(s.Context(), path, append(strings.Fields(line), rest...)...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), noGPU)
	return cmd
}

type outcome struct {
	t              *testing.T
	stdout, stderr string
	status         int
}

func (s shell) finish(cmd *exec.Cmd) outcome {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	require.NotNil(s, cmd.ProcessState, "%v", err)
	assert.NotRegexp(s, `[^\PC\n\t]|goroutine \d`, stdout.String()+stderr.String(), "a control character or a panic")
	return outcome{s.T, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s shell) pipe(stdin, line string, rest ...string) outcome {
	cmd := s.command(line, rest...)
	cmd.Stdin = strings.NewReader(stdin)
	return s.finish(cmd)
}

func (s shell) run(line string, rest ...string) outcome { return s.pipe("", line, rest...) }

func (s shell) ok(line string, rest ...string) string {
	s.Helper()
	return s.run(line, rest...).ok()
}

func (o outcome) ok() string {
	o.t.Helper()
	require.Zero(o.t, o.status, o.stderr)
	return o.stdout
}

// fails checks the exit status, and that there is a message and no result.
func (o outcome) fails(status int, message ...string) {
	o.t.Helper()
	assert.Equal(o.t, status, o.status, o.stderr)
	assert.Empty(o.t, o.stdout)
	for _, part := range message {
		assert.Contains(o.t, o.stderr, part)
	}
}

func (s shell) encrypt(name, typ, values string) {
	s.Helper()
	s.ok("encrypt --key K/client.key --type " + typ + " --out " + name + " -- " + values)
}

func (s shell) decrypt(name string) string {
	s.Helper()
	return strings.TrimSpace(strings.ReplaceAll(s.ok("decrypt --key K/client.key", name), "\n", " "))
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) read(name string) string {
	b, err := os.ReadFile(s.path(name))
	require.NoError(s, err)
	return string(b)
}

func (s shell) write(name, content string) {
	require.NoError(s, os.WriteFile(s.path(name), []byte(content), 0o666))
}

// list returns the names in a directory, hidden ones included.
func (s shell) list(dir string) (names []string) {
	entries, err := os.ReadDir(s.path(dir))
	require.NoError(s, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func utf16LE(ascii string) string {
	return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00"
}
