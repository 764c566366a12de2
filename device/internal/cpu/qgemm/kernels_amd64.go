package qgemm

import (
	"slices"

	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/dtype"
)

// fewPrefetches is read by the kernels.
var fewPrefetches = simd.FewPrefetches //nolint:unused

var repackers = []repacker{
	dtype.Q8_0: repackQ80, dtype.IQ4_NL: repackIQ4NL,
	dtype.Q4_0: repackQ40, dtype.Q4_1: repackQ41, dtype.Q5_0: repackQ50, dtype.Q5_1: repackQ51,
	dtype.Q4_K: repackQ4K, dtype.Q5_K: repackQ5K, dtype.Q6_K: repackQ6K,
	dtype.Q2_K: repackQ2K, dtype.Q3_K: repackQ3K,
	dtype.IQ4_XS: repackIQ4XS, dtype.MXFP4: repackMXFP4,
}

func init() {
	narrow.repack = repackers
	sets[simd.AVX2] = &narrow
	sets[simd.AVXVNNI] = &Kernels{GroupRows: narrow.GroupRows, repack: repackers, quantizeRow: quantizeRow, multiply: []kernel{
		dtype.Q8_0: multiplyQ80VNNI, dtype.IQ4_NL: multiplyIQ4NLVNNI,
		dtype.Q4_0: multiplyQ40VNNI, dtype.Q4_1: multiplyQ41VNNI,
		dtype.Q5_0: multiplyQ50VNNI, dtype.Q5_1: multiplyQ51VNNI,
		dtype.Q4_K: multiplyQ4KVNNI, dtype.Q5_K: multiplyQ5KVNNI, dtype.Q6_K: multiplyQ6KVNNI,
		dtype.Q2_K: multiplyQ2KVNNI, dtype.Q3_K: multiplyQ3KVNNI,
		dtype.IQ4_XS: multiplyIQ4XSVNNI, dtype.MXFP4: multiplyMXFP4VNNI,
	}}
	sets[simd.AVX512] = wide([]kernel{
		dtype.Q8_0: multiplyQ80AVX512, dtype.IQ4_NL: multiplyIQ4NLAVX512,
		dtype.Q4_0: multiplyQ40AVX512, dtype.Q4_1: multiplyQ41AVX512,
		dtype.Q5_0: multiplyQ50AVX512, dtype.Q5_1: multiplyQ51AVX512,
		dtype.Q4_K: multiplyQ4KAVX512, dtype.Q5_K: multiplyQ5KAVX512, dtype.Q6_K: multiplyQ6KAVX512,
		dtype.Q2_K: multiplyQ2KAVX512, dtype.Q3_K: multiplyQ3KAVX512,
		dtype.IQ4_XS: multiplyIQ4XSAVX512, dtype.MXFP4: multiplyMXFP4AVX512,
	})
	if !slices.Contains(simd.Available, simd.VNNI) {
		return // A higher level must not fall back on it.
	}
	sets[simd.VNNI] = wide([]kernel{
		dtype.Q8_0: multiplyQ80AVX512VNNI, dtype.IQ4_NL: multiplyIQ4NLAVX512VNNI,
		dtype.Q4_0: multiplyQ40AVX512VNNI, dtype.Q4_1: multiplyQ41AVX512VNNI,
		dtype.Q5_0: multiplyQ50AVX512VNNI, dtype.Q5_1: multiplyQ51AVX512VNNI,
		dtype.Q4_K: multiplyQ4KAVX512VNNI, dtype.Q5_K: multiplyQ5KAVX512VNNI, dtype.Q6_K: multiplyQ6KAVX512VNNI,
		dtype.Q2_K: multiplyQ2KAVX512VNNI, dtype.Q3_K: multiplyQ3KAVX512VNNI,
		dtype.IQ4_XS: multiplyIQ4XSAVX512VNNI, dtype.MXFP4: multiplyMXFP4AVX512VNNI,
	})
	if simd.FewPrefetches {
		sets[simd.VNNI].single = []single{
			dtype.Q8_0: singleQ80, dtype.IQ4_NL: singleIQ4NL,
			dtype.Q4_0: singleQ40, dtype.Q4_1: singleQ41, dtype.Q5_0: singleQ50, dtype.Q5_1: singleQ51,
			dtype.Q4_K: singleQ4K, dtype.Q5_K: singleQ5K, dtype.Q6_K: singleQ6K, dtype.Q3_K: singleQ3K,
			dtype.IQ4_XS: singleIQ4XS, dtype.MXFP4: singleMXFP4,
		}
	}
}

func wide(multiply []kernel) *Kernels {
	const start = 0x4b400000 // the float 1.5·2²³, whose last bit counts one: a sum is then a float without converting it
	set := &Kernels{
		GroupRows: 32, start: start, multiply: multiply, repack: repackers, quantizeRow: quantizeRowAVX512, drain: drainAVX512,
	}
	if simd.FewPrefetches {
		set.streams = 2
	}
	return set
}
