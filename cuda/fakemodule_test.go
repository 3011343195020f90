//go:build linux && (amd64 || arm64)

package cuda

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strconv"
	"sync"
	"unsafe"

	"github.com/radixlut/radixlut/kernels"
)

// probe is a kernel that only the fake has. It takes two 64-bit words.
const probe = "probe"

// fakeKernels returns the size of each kernel's argument, as the PTX in the
// embedded image declares it.
var fakeKernels = sync.OnceValue(func() map[string]int {
	sizes := map[string]int{probe: 16}
	entry := regexp.MustCompile(`\.entry (\w+)\(\s*\.param \.align \d+ \.b8 \w+\[(\d+)\]`)
	for _, m := range entry.FindAllSubmatch(kernels.Image(), -1) {
		sizes[string(m[1])], _ = strconv.Atoi(string(m[2]))
	}
	return sizes
})

type fakeModule struct {
	card    *fakeCard
	kernels map[string]uintptr
}

type fakeKernel struct {
	card        *fakeCard
	name        string
	sharedLimit uintptr
}

// A fakeLaunch is what the driver was told.
type fakeLaunch struct {
	kernel string
	grid   grid
	args   []byte
}

func (f *fake) moduleLoadData(c *fakeCard, a []uintptr) result {
	must(a[1]%8 == 0, "image is not aligned")
	must(bytes.Equal(unsafe.Slice(at[byte](a[1]), len(kernels.Image())), kernels.Image()), "not the embedded image")
	m := &fakeModule{card: c, kernels: map[string]uintptr{}}
	for name := range fakeKernels() {
		m.kernels[name] = f.add(&fakeKernel{card: c, name: name, sharedLimit: 48 << 10})
	}
	*at[uintptr](a[0]) = f.add(m)
	return 0
}

func (f *fake) moduleGetFunction(c *fakeCard, a []uintptr) result {
	m := object[fakeModule](f, a[1])
	must(m.card == c, "module of another context")
	handle, ok := m.kernels[goString(at[byte](a[2]))]
	if !ok {
		return 500
	}
	*at[uintptr](a[0]) = handle
	return 0
}

func (f *fake) kernel(c *fakeCard, handle uintptr) *fakeKernel {
	k := object[fakeKernel](f, handle)
	must(k.card == c, "kernel of another context")
	return k
}

func (f *fake) funcSetAttribute(c *fakeCard, a []uintptr) result {
	must(a[1] == 8, "unknown attribute")
	must(a[2] <= uintptr(c.sharedPerBlock()), "more shared memory than the card has")
	f.kernel(c, a[0]).sharedLimit = a[2]
	return 0
}

func (f *fake) funcGetParamInfo(c *fakeCard, a []uintptr) result {
	must(a[1] == 0, "kernels take one argument")
	*at[uintptr](a[2]) = 0
	*at[uintptr](a[3]) = uintptr(fakeKernels()[f.kernel(c, a[0]).name])
	return 0
}

// launchKernel serves both forms. The plain one has an eleventh argument.
func (f *fake) launchKernel(c *fakeCard, a []uintptr) result {
	k, s, cooperative := f.kernel(c, a[0]), f.stream(c, a[8]), len(a) == 10
	must(cooperative || a[10] == 0, "arguments are given in both ways")
	must(a[1]-1 < 1<<31-1 && a[2]-1 < 65535 && a[3]-1 < 65535, "grid is empty or too large")
	must(a[4]-1 < 1024 && a[5] == 1 && a[6] == 1, "block is empty or too large")
	must(a[7] <= k.sharedLimit, "shared memory passes the kernel's limit")

	args := bytes.Clone(unsafe.Slice(*at[*byte](a[9]), fakeKernels()[k.name]))
	var uses []*fakeBlock
	for rest := args; len(rest) >= 8; rest = rest[8:] {
		if word := binary.LittleEndian.Uint64(rest); word>>fakeDeviceShift == fakeDeviceMark {
			b, _ := f.find(uintptr(word), 0)
			must(b.card == c, "argument points into another context")
			uses = append(uses, b)
		}
	}
	s.enqueue(func() {}, uses...)
	c.launches = append(c.launches, fakeLaunch{k.name, grid{
		blocks:  [3]int{int(a[1]), int(a[2]), int(a[3])},
		threads: int(a[4]), sharedBytes: int(a[7]), cooperative: cooperative,
	}, args})
	return 0
}
