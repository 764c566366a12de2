//go:build amd64 || arm64

package qgemm

import "github.com/wick/wick/internal/dtype"

// narrow is for AVX2 and for NEON, whose kernels have the same layout and names.
var narrow = Kernels{
	GroupRows: 8,
	multiply: []kernel{
		dtype.Q8_0: multiplyQ80, dtype.IQ4_NL: multiplyIQ4NL,
		dtype.Q4_0: multiplyQ40, dtype.Q4_1: multiplyQ41, dtype.Q5_0: multiplyQ50, dtype.Q5_1: multiplyQ51,
		dtype.Q4_K: multiplyQ4K, dtype.Q5_K: multiplyQ5K, dtype.Q6_K: multiplyQ6K,
		dtype.Q2_K: multiplyQ2K, dtype.Q3_K: multiplyQ3K,
		dtype.IQ4_XS: multiplyIQ4XS, dtype.MXFP4: multiplyMXFP4,
	},
	quantizeRow: quantizeRow,
}
