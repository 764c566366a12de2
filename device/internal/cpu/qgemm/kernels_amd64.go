package qgemm

import (
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/dtype"
)

func init() { sets[simd.AVX2], sets[simd.VNNI] = &narrow, &vnni }

var vnni = Kernels{
	GroupRows: 32,
	start:     0x4b400000, // the float 1.5·2²³, whose last bit counts one: a sum is then a float without converting it
	multiply: []kernel{
		dtype.Q8_0: multiplyQ80VNNI, dtype.IQ4_NL: multiplyIQ4NLVNNI,
		dtype.Q4_0: multiplyQ40VNNI, dtype.Q4_1: multiplyQ41VNNI, dtype.Q5_0: multiplyQ50VNNI, dtype.Q5_1: multiplyQ51VNNI,
		dtype.Q4_K: multiplyQ4KVNNI, dtype.Q5_K: multiplyQ5KVNNI, dtype.Q6_K: multiplyQ6KVNNI,
	},
	quantizeRow: quantizeRowVNNI,
	drain:       drainVNNI,
}
