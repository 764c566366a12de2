package quant

import (
	"os"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/wick/wick/internal/dtype"
)

//go:generate go run -C ../../device/internal/cpu/asmgen ./quant -out ../../../../internal/quant/avx2_amd64.s -stubs ../../../../internal/quant/avx2_amd64.go -pkg quant

func init() {
	// Every processor with AVX2 and FMA also has F16C, which x/sys/cpu does not report.
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || strings.EqualFold(os.Getenv("WICK_SIMD"), "portable") {
		return
	}
	kernels = [256]codec{
		dtype.F16:  {decodeF16AVX2, encodeF16AVX2},
		dtype.BF16: {decodeBF16AVX2, encodeBF16AVX2},
		dtype.Q8_0: {encode: encodeQ80AVX2},
		dtype.Q4_0: {encode: encodeQ40AVX2},
		dtype.Q4_1: {encode: encodeQ41AVX2},
		dtype.Q5_0: {encode: encodeQ50AVX2},
		dtype.Q5_1: {encode: encodeQ51AVX2},
		dtype.Q4_K: {encode: encodeQ4KAVX2},
		dtype.Q5_K: {encode: encodeQ5KAVX2},
		dtype.Q6_K: {encode: encodeQ6KAVX2},
	}
}
