package bench

import (
	"regexp"
	"strings"

	"github.com/radixlut/radixlut/params"
)

// hasBaseline matches the H100, on which TFHE-rs was measured, and the H200, which
// has the same processor.
var hasBaseline = regexp.MustCompile(`\bH[12]00\b`)

// Baseline returns the operations a second of TFHE-rs on one H100 in the case of r.
// It returns 0 if there is no such figure, or if r is from another kind of device or
// another parameter set than the default.
func Baseline(r Result) float64 {
	if r.Params != params.Default.String() || !hasBaseline.MatchString(r.Device) {
		return 0
	}
	return baselines[r.Name]
}

// IsThroughput reports whether the named case is judged by its rate, and not by
// the time of one call.
func IsThroughput(name string) bool {
	return strings.HasSuffix(name, "/throughput") || strings.HasSuffix(name, "/callers") ||
		strings.HasPrefix(name, "ledger/") || strings.HasPrefix(name, "loop/")
}

const ms = 1e-3

// The baselines are those of TFHE-rs 1.8.2, from the run that docs/figures.jsonl records.
// Each is the better of two figures: with its classic key, and with its group-4 key.
// docs/performance.md has the method.
var baselines = map[string]float64{
	"lookup/1":    1 / (1.33 * ms),
	"lookup/32":   32 / (2.61 * ms),
	"lookup/128":  128 / (4.52 * ms),
	"lookup/4096": 41_200,

	"u64/and/latency":      1 / (2.79 * ms),
	"u64/add/latency":      1 / (11.7 * ms),
	"u64/eq/latency":       1 / (8.26 * ms),
	"u64/lt/latency":       1 / (9.71 * ms),
	"u64/select/latency":   1 / (7.67 * ms),
	"u64/min/latency":      1 / (19.4 * ms),
	"u64/shl/latency":      1 / (42.3 * ms),
	"u64/mul/latency":      1 / (75.9 * ms),
	"u64/divrem/latency":   1 / (932 * ms),
	"u64/transfer/latency": 1 / (34.6 * ms),
	"u64/squash/latency":   1 / (31.8 * ms),

	"u64/and/throughput":      1319,
	"u64/add/throughput":      313,
	"u64/eq/throughput":       373,
	"u64/lt/throughput":       366,
	"u64/select/throughput":   434,
	"u64/min/throughput":      184,
	"u64/shl/throughput":      73.0,
	"u64/mul/throughput":      23.9,
	"u64/divrem/throughput":   1.58,
	"u64/transfer/throughput": 102,
	"u64/squash/throughput":   64.0,
}
