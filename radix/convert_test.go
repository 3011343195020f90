package radix_test

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/radixlut/radixlut/internal/device/devicetest"
	"github.com/radixlut/radixlut/internal/scheme"
	"github.com/radixlut/radixlut/internal/value"
	"github.com/radixlut/radixlut/multigpu"
	"github.com/radixlut/radixlut/params"
	"github.com/radixlut/radixlut/radix"
)

func (k keySet) with(parts ...radix.Part) keySet {
	server, err := k.server.With(k.client, parts...)
	check(err)
	return keySet{k.client, server}
}

var lightParts = []radix.Part{radix.PartCompression, radix.PartRandom, radix.PartPublic, radix.PartRerandomize}

// The multi-bit squashing key is slow to make, so only one test has it.
var (
	multiBitParts = sync.OnceValue(func() keySet { return testKeys().with(lightParts...) })
	classicParts  = sync.OnceValue(func() keySet {
		return keysOnce(params.InsecureTestClassic, 4)().with(lightParts...).with(radix.PartSquash)
	})
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

// digest hashes values in any form but compact.
func digest(values ...*radix.Value) string {
	h := sha256.New()
	write := func(words any) { check(binary.Write(h, binary.LittleEndian, words)) }
	for _, v := range values {
		core := (*value.Value)(v)
		switch list, _ := core.Compressed(); {
		case list != nil:
			for _, p := range list.Packed() {
				write([]uint16(p))
			}
		case core.Squashed() != nil:
			write(core.Squashed().Words())
		default:
			write(core.Blocks().Words())
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// sent encrypts clear values with a public key, under the given part's secret.
func (k keySet) sent(part scheme.Part, packed bool, values ...*radix.Value) []*radix.Value {
	client := (*scheme.ClientKey)(k.client)
	public := (*radix.PublicKey)(value.NewPublicKey(client.Owner(), true, must(must(client.Key(part)).Load(nil))))
	if packed {
		return must(public.Encrypt(values...)).Values()
	}
	return must(public.EncryptUnpacked(values...)).Values()
}

// A job is one use of an optional part.
type job struct {
	name, want string
	run        func(context.Context, *radix.Evaluator) ([]*radix.Value, error)
}

func (j job) digest(ctx context.Context, k keySet, ev *radix.Evaluator) (string, error) {
	values, err := j.run(ctx, ev)
	if err != nil {
		return "", fmt.Errorf("%s: %w", j.name, err)
	}
	if got := k.text(values...); got != j.want {
		return "", fmt.Errorf("%s gives %s, not %s", j.name, got, j.want)
	}
	return digest(values...), nil
}

func valuesOf(list *radix.CompressedList, err error) ([]*radix.Value, error) {
	return list.Values(), err
}

// jobs returns a small job for each pipeline that the key has. ev makes their inputs.
func (k keySet) jobs(t *testing.T, ev *radix.Evaluator) []job {
	type results = []*radix.Value
	x, y := k.encrypt(radix.Uint(10), num(999)), k.encrypt(radix.Bool, num(1))
	stored := must(ev.Compress(t.Context(), x, y)).Values()
	sent := k.sent(scheme.Public, true, radix.Clear(true), radix.Clear(int8(-77)))
	choose := k.compile(t, func(c *radix.Circuit) {
		x := c.Input(radix.Uint(10))
		c.Output(x.ZeroUnless(c.Input(radix.Bool)))
	})
	seed := []byte("jobs")
	jobs := []job{
		{"compress", "[999 1]", func(ctx context.Context, ev *radix.Evaluator) (results, error) {
			return valuesOf(ev.Compress(ctx, x, y))
		}},
		{"decompress", "[999 1]", func(ctx context.Context, ev *radix.Evaluator) (results, error) { return ev.Expand(ctx, stored...) }},
		{"cast", "[1 -77]", func(ctx context.Context, ev *radix.Evaluator) (results, error) { return ev.Expand(ctx, sent...) }},
		{"random", k.clearRandom(radix.U16, 11, seed, 1), func(ctx context.Context, ev *radix.Evaluator) (results, error) {
			return ev.RandomBits(ctx, radix.U16, 11, seed, 1)
		}},
		{"program", "[999]", func(ctx context.Context, ev *radix.Evaluator) (results, error) {
			return valuesOf(ev.RunCompressed(ctx, choose.Rerandomized(seed), stored[0], sent[0]))
		}},
	}
	if slices.Contains(k.server.Parts(), radix.PartSquash) {
		jobs = append(jobs, job{"squash", "[999]", func(ctx context.Context, ev *radix.Evaluator) (results, error) { return ev.Squash(ctx, x) }})
	}
	return jobs
}

// wideJobs returns jobs on count values, in many pieces or one wide row.
func (k keySet) wideJobs(t *testing.T, ev *radix.Evaluator, typ radix.Type, count int) []job {
	type results = []*radix.Value
	values := k.drawValues(typ, count)
	var public results
	for _, v := range values {
		public = append(public, must(radix.ClearBig(typ, must(radix.DecryptBig(k.client, v)))))
	}
	stored, sent := must(ev.Compress(t.Context(), values...)).Values(), k.sent(scheme.Public, true, public...)
	same := k.compile(t, func(c *radix.Circuit) { c.Output(inputs(c, typ, count)...) })
	and := k.compile(t, binaryOf(typ, radix.Var.And))
	want := k.text(values...)
	jobs := []job{
		{"random", k.clearRandom(typ, typ.Bits(), nil, count), func(ctx context.Context, ev *radix.Evaluator) (results, error) {
			return ev.Random(ctx, typ, nil, count)
		}},
		{"a row of stored values", want, func(ctx context.Context, ev *radix.Evaluator) (results, error) {
			return valuesOf(ev.RunCompressed(ctx, same, stored...))
		}},
		{"a row of sent values", want, func(ctx context.Context, ev *radix.Evaluator) (results, error) { return ev.Run(ctx, same, sent...) }},
		{"a batch", want, func(ctx context.Context, ev *radix.Evaluator) (results, error) {
			lists, err := ev.RunBatchCompressed(ctx, and, func(yield func(results) bool) {
				for i := 0; i < count && yield(results{stored[i], sent[i]}); i++ {
				}
			})
			if err != nil {
				return nil, err
			}
			return lists[0].Values(), nil
		}},
	}
	if slices.Contains(k.server.Parts(), radix.PartSquash) {
		jobs = append(jobs, job{"squash", want, func(ctx context.Context, ev *radix.Evaluator) (results, error) { return ev.Squash(ctx, stored...) }})
	}
	return jobs
}

func (k keySet) digests(t *testing.T, jobs []job, ev *radix.Evaluator) (digests []string) {
	for _, j := range jobs {
		d, err := j.digest(t.Context(), k, ev)
		require.NoError(t, err)
		digests = append(digests, d)
	}
	return digests
}

// requireUnderLoad runs all jobs at once.
func (k keySet) requireUnderLoad(t *testing.T, jobs []job, ev *radix.Evaluator, want []string) {
	var calls errgroup.Group
	got := make([]string, len(jobs))
	for i, j := range jobs {
		calls.Go(func() (err error) {
			got[i], err = j.digest(t.Context(), k, ev)
			return err
		})
	}
	require.NoError(t, calls.Wait())
	require.Equal(t, want, got)
}

func TestJobsGiveTheSameBytesOnAnyDevices(t *testing.T) {
	type group struct {
		devices int
		flaws   devicetest.Flaw
	}
	for keys, groups := range map[*func() keySet][]group{
		&classicParts:  scale([]group{{2, 0}}, []group{{1, 0}, {2, 0}, {3, devicetest.NoPeers}}),
		&multiBitParts: scale(nil, []group{{2, devicetest.NoPeers}, {3, 0}}),
	} {
		k := (*keys)()
		cpu := k.evaluator(t)
		jobs := k.jobs(t, cpu)
		want := k.digests(t, jobs, cpu)
		for _, g := range groups {
			t.Run(fmt.Sprint(k.client.Params(), g), func(t *testing.T) {
				checker := devicetest.New(t)
				devices := checker.OpenN(g.devices)
				for _, d := range devices {
					checker.Backend(d).SetFlaws(g.flaws)
				}
				ev := k.evaluator(t, radix.On(devices...))
				k.requireUnderLoad(t, jobs, ev, want) // which also races for the uploads
				for i, j := range jobs {
					second := checker.Backend(devices[min(1, g.devices-1)])
					second.Counts()
					require.Equal(t, want[i:i+1], k.digests(t, jobs[i:i+1], ev), j.name)
					assert.NotZero(t, second.Counts().Launches, "%s does not fan out", j.name)
				}
			})
		}
	}
}

func TestPiecesOfJobsAreDealtOut(t *testing.T) {
	k := classicParts()
	cpu := k.evaluator(t)
	jobs := k.wideJobs(t, cpu, radix.Uint(4), scale(5, 6))
	k.requireUnderLoad(t, jobs, k.evaluator(t, radix.On(checked(t, scale(2, 3))...)), k.digests(t, jobs, cpu))
}

func TestRerandomizedPrograms(t *testing.T) {
	k := classicParts()
	ev := k.evaluator(t)
	p := k.compile(t, func(c *radix.Circuit) {
		x, y, z := c.Input(radix.U8), c.Input(radix.U8), c.ClearInput(radix.U8)
		c.Output(x.And(x.Shr(c.Const(radix.U8, 1))), y.Xor(z))
	})
	x, y, other := radix.Encrypt(k.client, uint8(0x3c)), radix.Encrypt(k.client, uint8(6)), radix.Encrypt(k.client, uint8(6))
	stored := must(ev.Compress(t.Context(), y, other)).Values()
	sent := k.sent(scheme.Public, true, radix.Clear(uint8(6)), radix.Clear(uint8(6)))
	one, two := p.Rerandomized([]byte{1}), p.Rerandomized([]byte{2})
	assert.NotEqual(t, one.Fingerprint(), two.Fingerprint())

	// The first result depends on x alone, so only the hash can change its bytes.
	first := func(p *radix.Program, y *radix.Value, z uint8) string {
		results := must(ev.Run(t.Context(), p, x, y, radix.Clear(z)))
		require.Equal(t, fmt.Sprint([]uint8{0x1c, 6 ^ z}), k.text(results...))
		return hash(results[0])
	}
	require.Equal(t, first(p, y, 0), first(p, other, 1))
	require.Equal(t, first(one, y, 0), first(p.Rerandomized([]byte{1}), y, 0))
	hashes := []string{first(p, y, 0), first(two, y, 0), first(one, y, 1)}
	for _, y := range slices.Concat([]*radix.Value{y, other}, stored, sent) {
		hashes = append(hashes, first(one, y, 0))
	}
	slices.Sort(hashes)
	assert.Len(t, slices.Compact(slices.Clone(hashes)), len(hashes))
}

func TestDryRunOfEachJobEqualsItsPeak(t *testing.T) {
	k := classicParts()
	for i, j := range k.jobs(t, k.evaluator(t)) {
		devices := checked(t, scale(1, 1+i%2))
		predicted, err := radix.DryRun(k.client.Params(), func(ev *radix.Evaluator) error {
			_, err := j.run(t.Context(), ev)
			return err
		}, radix.On(devices...))
		require.NoError(t, err)
		ev := k.evaluator(t, radix.On(devices...))
		k.digests(t, []job{j}, ev)
		for n, d := range devices {
			assert.Equal(t, predicted[n].Device.Peak, d.MemoryStats().Device.Peak, "%s on device %d", j.name, n)
			assert.Equal(t, predicted[n].Pinned.Peak, d.MemoryStats().Pinned.Peak, "%s, pinned on device %d", j.name, n)
		}
		require.NoError(t, ev.Close())
	}
}

func TestEveryFailureOfAJobLeavesTheEvaluatorWorking(t *testing.T) {
	k := classicParts()
	cpu := k.evaluator(t)
	jobs := k.jobs(t, cpu)
	want := k.digests(t, jobs, cpu)
	checker := devicetest.New(t)
	ev := k.evaluator(t, radix.On(checker.OpenN(2, multigpu.MaxUnused(0))...))
	for i, j := range jobs {
		// The faults first walk through the upload of the key, and then the job.
		for _, stride := range []int{scale(61, 23), scale(11, 3)} {
			failures := 0
			for n, fired := 1, true; fired; n += stride {
				checker.FailAt(n, devicetest.ErrInjected)
				got, err := j.digest(t.Context(), k, ev)
				if fired = checker.Fired(); err != nil {
					require.ErrorIs(t, err, devicetest.ErrInjected, "fault %d", n)
					failures++
					continue
				}
				require.Equal(t, want[i], got, "%s after fault %d", j.name, n)
			}
			assert.NotZero(t, failures, j.name)
		}
	}
}

// A gatedBodies counts its reads, and holds them up until it is opened.
type gatedBodies struct {
	scheme.Bodies
	reading, open chan struct{}
}

func (g gatedBodies) Read(dst []uint64, offset int) error {
	if offset == 0 {
		g.reading <- struct{}{}
		<-g.open
	}
	return g.Bodies.Read(dst, offset)
}

func TestAPartIsUploadedOnceAndCanBeGivenUpOn(t *testing.T) {
	k := classicParts()
	key := *must((*scheme.ServerKey)(k.server).Key(scheme.Random))
	gate := gatedBodies{key.Bodies, make(chan struct{}, 8), make(chan struct{})}
	key.Bodies = gate
	k.server = (*radix.ServerKey)((*scheme.ServerKey)(k.server).With(&key))
	devices := checked(t, 1)
	ev := k.evaluator(t, radix.On(devices...))
	idle := devices[0].MemoryStats().Device.InUse
	draw := func(ctx context.Context) error {
		_, err := ev.Random(ctx, radix.Bool, nil, 1)
		return err
	}

	ctx, cancel := context.WithCancel(t.Context())
	var first, others errgroup.Group
	first.Go(func() error { return draw(ctx) })
	<-gate.reading
	_, err := ev.And(t.Context(), radix.Encrypt(k.client, true), radix.Encrypt(k.client, true))
	require.NoError(t, err, "other work goes on")
	cancel()
	close(gate.open)
	require.ErrorIs(t, first.Wait(), context.Canceled)
	assert.Equal(t, idle, devices[0].MemoryStats().Device.InUse)

	for range 4 {
		others.Go(func() error { return draw(t.Context()) })
	}
	require.NoError(t, others.Wait())
	assert.Len(t, gate.reading, 1)
}

func TestAJobWithoutItsPartSaysHowToMakeIt(t *testing.T) {
	k := classicParts()
	jobs := k.jobs(t, k.evaluator(t))
	k.server = (*radix.ServerKey)((*scheme.ClientKey)(k.client).ServerKey(nil))
	ev := k.evaluator(t)
	for i, part := range []string{"compression", "compression", "public", "random", "rerandomize", "squash"} {
		_, err := jobs[i].run(t.Context(), ev)
		require.ErrorIs(t, err, radix.ErrNoPart)
		assert.ErrorContains(t, err, "keygen --with "+part)
	}
}

func TestJobsRefuseBadValues(t *testing.T) {
	k := classicParts()
	ev, x := k.evaluator(t), radix.Encrypt(k.client, true)
	for want, v := range map[error]*radix.Value{
		radix.ErrOperand:  nil,
		radix.ErrWrongKey: radix.Encrypt(testKeys().client, true),
		radix.ErrType:     must(ev.Squash(t.Context(), x))[0],
	} {
		for _, name := range []string{"Expand", "Compress", "Squash"} {
			_, err := invoke[[]*radix.Value](ev, name, t.Context(), x, v)
			require.ErrorIs(t, err, want, name)
			assert.ErrorContains(t, err, "value 1")
		}
	}
}

func TestEveryKindOfCompactListIsCleaned(t *testing.T) {
	for _, k := range []keySet{multiBitParts(), classicParts()} {
		ev := k.evaluator(t)
		for _, part := range []scheme.Part{scheme.Public, scheme.Rerandomizing} {
			for _, packed := range []bool{false, true} {
				sent := k.sent(part, packed, radix.Clear(true), radix.Clear(int8(-100)), radix.Clear(false), radix.Clear(true))
				assert.Equal(t, "[1 -100 0 1]", k.text(must(ev.Expand(t.Context(), sent...))...))

				// The sender of these slots has put in more than the types hold.
				client := (*scheme.ClientKey)(k.client)
				key := must(client.Key(part))
				slots, want := []uint8{4, 14, 0, 7}, "[1 2 0 3]"
				if packed {
					slots, want = []uint8{2 + 4*3, 3 + 4*1}, "[1 3 1 1]"
				}
				u2 := value.Integer(2, false)
				list := value.NewCompact(client.Owner(), []value.Type{value.Bool, u2, value.Bool, u2},
					value.Layout{Packed: packed, Under: key.Shape.To}, must(key.EncryptCompact(slots, scheme.Seed{})))
				assert.Equal(t, want, k.text(must(ev.Expand(t.Context(), (*radix.CompactList)(list).Values()...))...))
			}
		}
	}
}

func TestItemsBeyondTheFirstMaskExpand(t *testing.T) {
	k := classicParts()
	wide := must(radix.ClearBig(radix.Uint(2046), new(big.Int)))
	sent := k.sent(scheme.Public, false, wide, wide, radix.Clear(uint8(0xb4)), radix.Clear(uint8(7)))
	assert.Equal(t, "[187]", k.text(must(k.evaluator(t).Add(t.Context(), sent[2], sent[3]))))
}

func TestCompressedBatches(t *testing.T) {
	k := classicParts()
	ev := k.evaluator(t, radix.On(checked(t, 2)...))
	task := k.task(t, k.compile(t, transferOf(radix.Uint(6)), radix.ForThroughput), 7)
	stored := must(ev.Compress(t.Context(), slices.Concat(task.rows...)...)).Values()
	task.rows = slices.Collect(slices.Chunk(stored, 3))

	results := must(ev.RunBatch(t.Context(), task.program, task.rows))
	lists := must(ev.RunBatchCompressed(t.Context(), task.program, slices.Values(task.rows)))
	require.Len(t, lists, 2)
	for i, list := range lists {
		var column []*radix.Value
		for row := range results {
			require.NoError(t, task.verify(row, results[row]))
			column = append(column, results[row][i])
		}
		assert.Equal(t, k.text(column...), k.text(list.Values()...))
		assert.Equal(t, digest(must(ev.Compress(t.Context(), column...)).Values()...), digest(list.Values()...))
	}
	expanded := must(ev.Expand(t.Context(), task.rows[0]...))
	assert.Equal(t, hash(results[0]...), hash(must(ev.Run(t.Context(), task.program, expanded...))...))

	task.rows[2] = task.rows[2][:1]
	_, err := ev.RunBatchCompressed(t.Context(), task.program, slices.Values(task.rows))
	require.ErrorIs(t, err, radix.ErrOperand)
	assert.ErrorContains(t, err, "row 2")
}

func TestJobsWorkInSmallerPiecesNearALimit(t *testing.T) {
	k := classicParts()
	cpu := k.evaluator(t)
	values := slices.Repeat([]*radix.Value{k.encrypt(radix.Uint(4), num(9)), radix.Clear(true)}, 6)
	need := must(radix.DryRun(k.client.Params(), func(ev *radix.Evaluator) error {
		_, err := ev.Compress(t.Context(), values[0])
		return err
	}, radix.On(checked(t, 1)...)))
	ev := k.evaluator(t, radix.On(checked(t, 1, multigpu.MaxMemory(need[0].Device.Peak))...))
	assert.Equal(t, digest(must(cpu.Compress(t.Context(), values...)).Values()...), digest(must(ev.Compress(t.Context(), values...)).Values()...))

	_, err := ev.Compress(t.Context(), k.encrypt(radix.U64, num(1)))
	require.ErrorIs(t, err, radix.ErrOutOfMemory)
	_, err = ev.Squash(t.Context(), values[0])
	require.ErrorIs(t, err, radix.ErrOutOfMemory)
	assert.ErrorContains(t, err, "squashing key")
}
