// Package simd decides which vector instructions the CPU kernels use.
package simd

import (
	"os"
	"runtime"

	"golang.org/x/sys/cpu"
)

// Level is a set of instructions that kernels are written for.
type Level uint8

// Portable is plain Go, which runs anywhere and is the oracle for the other levels.
const (
	Portable Level = iota
	AVX2           // with FMA and F16C
	NEON           // with the dot-product instructions
)

func (l Level) String() string { return [...]string{"portable Go", "AVX2", "NEON"}[l] }

// Active is the level in use: the best that the processor has, unless WICK_SIMD=portable caps it.
// Only tests change it.
var Active = detect()

func detect() Level {
	if os.Getenv("WICK_SIMD") == "portable" {
		return Portable
	}
	// Every processor with AVX2 and FMA also has F16C, which x/sys/cpu does not report.
	if runtime.GOARCH == "amd64" && cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		return AVX2
	}
	// Apple silicon and Graviton from the second generation on have them. A Raspberry Pi 4 does not.
	if runtime.GOARCH == "arm64" && cpu.ARM64.HasASIMDDP {
		return NEON
	}
	return Portable
}
