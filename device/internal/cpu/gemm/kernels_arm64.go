package gemm

import "github.com/wick/wick/device/internal/cpu/simd"

func init() { sets[simd.NEON] = &narrow }
