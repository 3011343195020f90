//go:build linux && (amd64 || arm64)

package cuda

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/radixlut/radixlut/kernels"
)

// probe is a kernel that only the fake has. It takes two 64-bit words.
const probe = "probe"

// A fakeCode is a cubin or the PTX of the embedded image.
type fakeCode struct {
	ptx          bool
	major, minor int32
	kernels      map[string]int // the size of each one's argument
}

// fakeCodes takes the image apart. After a header of 16 bytes, each entry has a header
// with its kind, its own size, that of its contents, and its architecture.
var fakeCodes = sync.OnceValue(func() (codes []fakeCode) {
	le := binary.LittleEndian
	entry := regexp.MustCompile(`\.entry (\w+)\(\s*\.param \.align \d+ \.b8 \w+\[(\d+)\]`)
	for rest := kernels.Image()[16:]; len(rest) > 0; {
		header, size, arch := le.Uint32(rest[4:]), le.Uint64(rest[8:]), int32(le.Uint32(rest[28:]))
		code, contents := fakeCode{le.Uint16(rest) == 1, arch / 10, arch % 10, map[string]int{probe: 16}}, rest[header:][:size]
		codes, rest = append(codes, code), rest[header:][size:]
		if code.ptx {
			for _, m := range entry.FindAllSubmatch(contents, -1) {
				code.kernels[string(m[1])], _ = strconv.Atoi(string(m[2]))
			}
			continue
		}
		contents[20] = 1 // where package elf wants version 1, a cubin has that of its compiler
		cubin, err := elf.NewFile(bytes.NewReader(contents))
		must(err == nil, "a cubin is damaged")
		for _, section := range cubin.Sections {
			if name, ok := strings.CutPrefix(section.Name, ".nv.info."); ok {
				code.kernels[name] = argumentBytes(contents[section.Offset:][:section.Size])
			}
		}
	}
	return codes
})

// argumentBytes finds attribute 0x19 among a kernel's. Each has a format, a number and
// 16 bits, which in format 4 count the bytes that follow.
func argumentBytes(info []byte) int {
	for {
		format, attribute, value := info[0], info[1], int(binary.LittleEndian.Uint16(info[2:]))
		if attribute == 0x19 {
			return value
		}
		if info = info[4:]; format == 4 {
			info = info[value:]
		}
	}
}

// code returns the cubin of a card's major architecture, or else the PTX.
func (f *fake) code(c *fakeCard) (code fakeCode) {
	for _, candidate := range fakeCodes() {
		if candidate.ptx {
			code = candidate
		} else if !f.jit && candidate.major == c.major && candidate.minor <= c.minor {
			return candidate
		}
	}
	return code
}

type fakeModule struct {
	card    *fakeCard
	kernels map[string]uintptr
}

type fakeKernel struct {
	card        *fakeCard
	name        string
	argBytes    int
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
	code := f.code(c)
	if code.ptx && f.version < 12090 {
		return 222
	}
	for name, argBytes := range code.kernels {
		m.kernels[name] = f.add(&fakeKernel{card: c, name: name, argBytes: argBytes, sharedLimit: 48 << 10})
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
	*at[uintptr](a[3]) = uintptr(f.kernel(c, a[0]).argBytes)
	return 0
}

// launchKernel serves both forms. The plain one has an eleventh argument.
func (f *fake) launchKernel(c *fakeCard, a []uintptr) result {
	k, s, cooperative := f.kernel(c, a[0]), f.stream(c, a[8]), len(a) == 10
	must(cooperative || a[10] == 0, "arguments are given in both ways")
	must(a[1]-1 < 1<<31-1 && a[2]-1 < 65535 && a[3]-1 < 65535, "grid is empty or too large")
	must(a[4]-1 < 1024 && a[5] == 1 && a[6] == 1, "block is empty or too large")
	must(a[7] <= k.sharedLimit, "shared memory passes the kernel's limit")
	// The launch bounds of the cooperative kernels promise one block to a multiprocessor, or two.
	resident := c.multiprocessors
	if k.name == "squashClassic" || k.name == "squashMultiBit" {
		resident *= 2
	}
	must(!cooperative || a[1]*a[2]*a[3] <= uintptr(resident), "cooperative grid is too large")
	must(k.name != "rotateTwin" || a[1]%2 == 0, "grid is not made of whole clusters")

	args := bytes.Clone(unsafe.Slice(*at[*byte](a[9]), k.argBytes))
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
