//go:build linux && (amd64 || arm64)

package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

// A fake is a stand-in for the driver's library, stricter than the real one:
// what the driver would refuse, tolerate or crash on fails the test alike. It
// spells out the names and numbers of cuda.h itself, to check those of the
// binding. It is for Linux, where a thread can be told by its number.
//
// Copies are carried out, but as late as the rules allow: only when the host
// waits for an event that follows them. Kernels are checked and not run.
type fake struct {
	t testing.TB

	// Tests set these before the first call.
	cards   []*fakeCard
	version int32
	absent  bool     // there is no library to load
	hidden  []string // functions that the library lacks
	jit     bool     // the driver passes over cubins, as under CUDA_FORCE_JIT=1

	mu          sync.Mutex
	initialized bool
	current     map[int][]*fakeCard // the stack of contexts, by OS thread
	objects     map[uintptr]any     // by handle; a handle is never reused
	handles     uintptr
	blocks      []*fakeBlock
	calls       map[string]int
	failures    map[string][]result
	selfTests   int
	violations  []string
}

// A fakeCard is a GPU and its primary context.
type fakeCard struct {
	major, minor    int32
	multiprocessors int32
	memory          int
	island          int // cards on the same island can be peers
	watchdog        int32
	uncooperative   bool
	elapsed         []float32 // what its clock will tell, in milliseconds, and then 0

	used     int
	retained int
	context  uintptr
	peers    map[*fakeCard]bool
	fault    result
	launches []fakeLaunch
}

// newFake makes a machine of Hopper cards the host for the rest of the test,
// and then checks that no rule was broken and nothing leaked.
func newFake(t testing.TB, cards int) *fake {
	f := &fake{
		t: t, version: 12090,
		current: map[int][]*fakeCard{}, objects: map[uintptr]any{},
		calls: map[string]int{}, failures: map[string][]result{},
	}
	for range cards {
		f.cards = append(f.cards, &fakeCard{major: 9, multiprocessors: 132, memory: 8 << 30, peers: map[*fakeCard]bool{}})
	}
	realHost, realSelfTest := host, runSelfTest
	host = &machine{openLibrary: func() (library, error) {
		if f.absent {
			return nil, errors.New("libcuda.so.1: cannot open shared object file")
		}
		return f, nil
	}}
	skipCalibration(t)
	runSelfTest = func(*backend) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.selfTests++
		return nil
	}
	t.Cleanup(func() {
		host, runSelfTest = realHost, realSelfTest
		assert.Empty(t, f.takeViolations(), "rules of the driver were broken")
		assert.Empty(t, f.leaks(), "objects of the driver were leaked")
		for _, b := range f.blocks {
			assert.NoError(t, syscall.Munmap(b.data))
		}
	})
	return f
}

// fail sets the results of the next calls of a function. A call whose result
// is 0 runs as usual.
func (f *fake) fail(name string, results ...result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failures[name] = results
}

// crash makes every later call in a card's context return r.
func (f *fake) crash(ordinal int, r result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cards[ordinal].fault = r
}

// count returns how often a function has been called.
func (f *fake) count(name string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[name]
}

func (f *fake) takeViolations() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	v := f.violations
	f.violations = nil
	return v
}

// leaks lists what is still alive, except on cards that can free nothing more.
func (f *fake) leaks() (leaks []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, b := range f.blocks {
		if !b.freed && b.card.fault == 0 {
			leaks = append(leaks, fmt.Sprintf("%d bytes", len(b.data)))
		}
	}
	for _, stack := range f.current {
		if len(stack) > 0 {
			leaks = append(leaks, "a thread's context")
		}
	}
	for _, object := range f.objects {
		if s, ok := object.(*fakeStream); ok && s.card.fault == 0 {
			leaks = append(leaks, "a stream")
		}
		if e, ok := object.(*fakeEvent); ok && e.card.fault == 0 {
			leaks = append(leaks, "an event")
		}
	}
	return leaks
}

// A fakeFunction is a function of the library. If it needs a context, it runs
// with the card whose context is current on the calling thread.
type fakeFunction struct {
	name    string
	args    int
	context bool
	run     func(f *fake, c *fakeCard, a []uintptr) result
}

var fakeFunctions = []fakeFunction{
	{"cuInit", 1, false, (*fake).init},
	{"cuDriverGetVersion", 1, false, (*fake).driverGetVersion},
	{"cuGetErrorString", 2, false, (*fake).getErrorString},
	{"cuDeviceGetCount", 1, false, (*fake).deviceGetCount},
	{"cuDeviceGet", 2, false, (*fake).deviceGet},
	{"cuDeviceGetName", 3, false, (*fake).deviceGetName},
	{"cuDeviceGetAttribute", 3, false, (*fake).deviceGetAttribute},
	{"cuDeviceTotalMem_v2", 2, false, (*fake).deviceTotalMem},
	{"cuDeviceCanAccessPeer", 3, false, (*fake).deviceCanAccessPeer},
	{"cuDevicePrimaryCtxRetain", 2, false, (*fake).primaryCtxRetain},
	{"cuDevicePrimaryCtxRelease_v2", 1, false, (*fake).primaryCtxRelease},
	{"cuCtxPushCurrent_v2", 1, false, (*fake).ctxPushCurrent},
	{"cuCtxPopCurrent_v2", 1, false, (*fake).ctxPopCurrent},
	{"cuCtxEnablePeerAccess", 2, true, (*fake).ctxEnablePeerAccess},
	{"cuModuleLoadData", 2, true, (*fake).moduleLoadData},
	{"cuModuleGetFunction", 3, true, (*fake).moduleGetFunction},
	{"cuFuncSetAttribute", 3, true, (*fake).funcSetAttribute},
	{"cuFuncGetParamInfo", 4, true, (*fake).funcGetParamInfo},
	{"cuLaunchKernel", 11, true, (*fake).launchKernel},
	{"cuLaunchCooperativeKernel", 10, true, (*fake).launchKernel},
	{"cuMemAlloc_v2", 2, true, (*fake).memAlloc},
	{"cuMemFree_v2", 1, true, (*fake).memFree},
	{"cuMemHostAlloc", 3, true, (*fake).memHostAlloc},
	{"cuMemFreeHost", 1, true, (*fake).memFreeHost},
	{"cuMemcpyAsync", 4, true, (*fake).memcpyAsync},
	{"cuMemcpyPeerAsync", 6, true, (*fake).memcpyPeerAsync},
	{"cuStreamCreate", 2, true, (*fake).streamCreate},
	{"cuStreamDestroy_v2", 1, true, (*fake).streamDestroy},
	{"cuStreamWaitEvent", 3, true, (*fake).streamWaitEvent},
	{"cuStreamQuery", 1, true, (*fake).streamQuery},
	{"cuEventCreate", 2, true, (*fake).eventCreate},
	{"cuEventDestroy_v2", 1, true, (*fake).eventDestroy},
	{"cuEventRecord", 2, true, (*fake).eventRecord},
	{"cuEventQuery", 1, true, (*fake).eventQuery},
	{"cuEventSynchronize", 1, true, (*fake).eventSynchronize},
	{"cuEventElapsedTime", 3, true, (*fake).eventElapsedTime},
}

func (f *fake) lookup(name string) (uintptr, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, fn := range fakeFunctions {
		if fn.name == name+"_v2" {
			f.violations = append(f.violations, name+": the old ABI of "+fn.name)
		}
		if fn.name == name && !slices.Contains(f.hidden, name) {
			return uintptr(i + 1), true
		}
	}
	return 0, false
}

func (f *fake) call(entry uintptr, args []uintptr) uintptr {
	r := f.dispatch(fakeFunctions[entry-1], args)
	// A goroutine that is not locked to its thread now tends to lose it.
	runtime.Gosched()
	// A CUresult fills only the lower half of the register.
	return 0xdead<<32 | uintptr(r)
}

// A brokenRule is the panic with which must abandons a call.
type brokenRule string

func must(ok bool, rule string) {
	if !ok {
		panic(brokenRule(rule))
	}
}

func (f *fake) dispatch(fn fakeFunction, args []uintptr) (r result) {
	thread := syscall.Gettid()
	f.mu.Lock()
	defer f.mu.Unlock()
	defer func() {
		switch p := recover().(type) {
		case nil:
		case brokenRule:
			f.violations = append(f.violations, fn.name+": "+string(p))
			r = 1 // CUDA_ERROR_INVALID_VALUE
		default:
			panic(p)
		}
	}()

	f.calls[fn.name]++
	must(len(args) == fn.args, "wrong number of arguments")
	must(f.initialized || fn.name == "cuInit" || fn.name == "cuGetErrorString", "called before cuInit")
	var c *fakeCard
	if stack := f.current[thread]; fn.context {
		must(len(stack) > 0 && stack[len(stack)-1].retained > 0, "no current context")
		c = stack[len(stack)-1]
		if c.fault != 0 {
			return c.fault
		}
	}
	if queue := f.failures[fn.name]; len(queue) > 0 {
		f.failures[fn.name] = queue[1:]
		if queue[0] != 0 {
			return queue[0]
		}
	}
	return fn.run(f, c, args)
}

// at returns an argument as the pointer that it is.
func at[T any](arg uintptr) *T {
	must(arg != 0, "null pointer")
	return *(**T)(unsafe.Pointer(&arg))
}

// add gives an object a handle.
func (f *fake) add(object any) uintptr {
	f.handles++
	handle := 0x5a<<40 | f.handles
	f.objects[handle] = object
	return handle
}

// object returns the live object behind a handle.
func object[T any](f *fake, handle uintptr) *T {
	o, ok := f.objects[handle].(*T)
	must(ok, "null, destroyed or mistyped handle")
	return o
}

// A CUdevice is not an ordinal, though real drivers make them equal.
const firstFakeDevice = 70

func (f *fake) card(device uintptr) *fakeCard {
	must(device-firstFakeDevice < uintptr(len(f.cards)), "invalid device")
	return f.cards[device-firstFakeDevice]
}

func (c *fakeCard) sharedPerBlock() int32 {
	switch {
	case c.major == 9, c.major == 10:
		return 227 << 10
	case c.major == 8 && (c.minor == 0 || c.minor == 7):
		return 163 << 10
	}
	return 99 << 10
}

func (f *fake) init(_ *fakeCard, a []uintptr) result {
	must(a[0] == 0, "flags are not 0")
	f.initialized = true
	return 0
}

func (f *fake) driverGetVersion(_ *fakeCard, a []uintptr) result {
	*at[int32](a[0]) = f.version
	return 0
}

func (f *fake) getErrorString(_ *fakeCard, a []uintptr) result {
	if a[0] != 700 {
		return 1
	}
	*at[*byte](a[1]) = unsafe.StringData("an illegal memory access\x00")
	return 0
}

func (f *fake) deviceGetCount(_ *fakeCard, a []uintptr) result {
	*at[int32](a[0]) = int32(len(f.cards))
	return 0
}

func (f *fake) deviceGet(_ *fakeCard, a []uintptr) result {
	must(a[1] < uintptr(len(f.cards)), "invalid ordinal")
	*at[int32](a[0]) = firstFakeDevice + int32(a[1])
	return 0
}

func (f *fake) deviceGetName(_ *fakeCard, a []uintptr) result {
	copy(unsafe.Slice(at[byte](a[0]), a[1]), fmt.Sprintf("Card %d\x00", slices.Index(f.cards, f.card(a[2]))))
	return 0
}

func (f *fake) deviceGetAttribute(_ *fakeCard, a []uintptr) result {
	c := f.card(a[2])
	attributes := map[uintptr]int32{16: c.multiprocessors, 17: c.watchdog, 75: c.major, 76: c.minor, 95: 1, 97: c.sharedPerBlock()}
	if c.uncooperative {
		attributes[95] = 0
	}
	value, ok := attributes[a[1]]
	must(ok, "unknown attribute")
	*at[int32](a[0]) = value
	return 0
}

func (f *fake) deviceTotalMem(_ *fakeCard, a []uintptr) result {
	*at[uint64](a[0]) = uint64(f.card(a[1]).memory)
	return 0
}

func (f *fake) deviceCanAccessPeer(_ *fakeCard, a []uintptr) result {
	can := at[int32](a[0])
	*can = 0
	if c, peer := f.card(a[1]), f.card(a[2]); c != peer && c.island == peer.island {
		*can = 1
	}
	return 0
}

func (f *fake) primaryCtxRetain(_ *fakeCard, a []uintptr) result {
	c := f.card(a[1])
	if c.retained++; c.retained == 1 {
		c.context = f.add(c)
	}
	*at[uintptr](a[0]) = c.context
	return 0
}

func (f *fake) primaryCtxRelease(_ *fakeCard, a []uintptr) result {
	c := f.card(a[0])
	must(c.retained > 0, "context is not retained")
	if c.retained--; c.retained == 0 {
		delete(f.objects, c.context)
	}
	return 0
}

func (f *fake) ctxPushCurrent(_ *fakeCard, a []uintptr) result {
	thread := syscall.Gettid()
	f.current[thread] = append(f.current[thread], object[fakeCard](f, a[0]))
	return 0
}

func (f *fake) ctxPopCurrent(_ *fakeCard, a []uintptr) result {
	thread := syscall.Gettid()
	stack := f.current[thread]
	must(len(stack) > 0, "no context to pop")
	*at[uintptr](a[0]), f.current[thread] = stack[len(stack)-1].context, stack[:len(stack)-1]
	return 0
}

func (f *fake) ctxEnablePeerAccess(c *fakeCard, a []uintptr) result {
	peer := object[fakeCard](f, a[0])
	must(a[1] == 0, "flags are not 0")
	must(c != peer && c.island == peer.island, "the cards cannot be peers")
	if c.peers[peer] {
		return 704
	}
	c.peers[peer] = true
	return 0
}
