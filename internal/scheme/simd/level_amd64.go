//go:build !purego

package simd

import "github.com/klauspost/cpuid/v2"

var (
	avx2 = &Level{
		name: "avx2", lanes: 4, tables: tablesFor(4),
		forward: forwardAVX2, forwardDigits: forwardDigitsAVX2, inverse: inverseAVX2, inverseTimesRoot: inverseTimesRootAVX2,
		bundle: bundleAVX2, multiply: multiplyAVX2,
		differences: differencesAVX2, accumulate: accumulateAVX2, subtractRows: subtractRowsAVX2,
		mulAdd: mulAddAVX2, schoolbook: schoolbookAVX2,
		forwardLevel: forwardLevelAVX2, inverseLevel: inverseLevelAVX2, multiplyDoubles: multiplyDoublesAVX2,
	}
	avx512 = &Level{
		name: "avx512", lanes: 8, tables: tablesFor(8),
		forward: forwardAVX512, forwardDigits: forwardDigitsAVX512, inverse: inverseAVX512, inverseTimesRoot: inverseTimesRootAVX512,
		bundle: bundleAVX512, multiply: multiplyAVX512,
		differences: differencesAVX512, accumulate: accumulateAVX512, subtractRows: subtractRowsAVX512,
		mulAdd: mulAddAVX512, schoolbook: schoolbookAVX512,
		forwardLevel: forwardLevelAVX512, inverseLevel: inverseLevelAVX512, multiplyDoubles: multiplyDoublesAVX512,
	}
)

func supported() []*Level {
	switch {
	case !cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3):
		return nil
	case !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL):
		return []*Level{avx2}
	}
	return []*Level{avx2, avx512}
}
