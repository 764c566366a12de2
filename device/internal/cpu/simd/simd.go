// Package simd decides which vector instructions the CPU kernels use.
package simd

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

// Level is a set of instructions that kernels are written for.
type Level uint8

// Portable is plain Go, which runs anywhere and is the oracle for the other levels. On one architecture, each level
// includes those before it, except that the higher ones come with or without either VNNI.
const (
	Portable Level = iota
	AVX2           // with FMA and F16C
	AVXVNNI        // AVX2 with the dot products of bytes, as in Intel's laptops
	AVX512         // F, BW, DQ and VL
	VNNI           // AVX-512 with the dot products of bytes
	BF16           // AVX-512 with the dot products of bfloat16 pairs, where they are faster than F32
	NEON           // with the dot-product instructions

	levels
)

var (
	names = [levels]string{"portable Go", "AVX2", "AVX-VNNI", "AVX-512", "AVX-512 VNNI", "AVX-512 BF16", "NEON"}
	// caps are the names as WICK_SIMD spells them.
	caps = [levels]string{"portable", "avx2", "avxvnni", "avx512", "avx512vnni", "avx512bf16", "neon"}
)

func (l Level) String() string { return names[l] }

// Available lists the levels that the processor has, from Portable up to the best or to the one that WICK_SIMD names.
var Available = capped(detect(), os.Getenv("WICK_SIMD"))

// Active is the level in use. It starts as the last of Available, and only the check of the kernels and tests change it.
var Active = Available[len(Available)-1]

func detect() []Level {
	x86 := &cpu.X86
	switch {
	// Apple silicon and Graviton from the second generation on have them. A Raspberry Pi 4 does not.
	case runtime.GOARCH == "arm64" && cpu.ARM64.HasASIMDDP:
		return []Level{Portable, NEON}
	// Every processor with AVX2 and FMA also has F16C, which x/sys/cpu does not report.
	case runtime.GOARCH != "amd64" || !x86.HasAVX2 || !x86.HasFMA:
		return []Level{Portable}
	}
	found := []Level{Portable, AVX2}
	if x86.HasAVXVNNI {
		found = append(found, AVXVNNI)
	}
	if x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL {
		found = append(found, AVX512)
		if x86.HasAVX512VNNI {
			found = append(found, VNNI)
		}
		if hasBF16 {
			found = append(found, BF16)
		}
	}
	return found
}

func capped(available []Level, name string) []Level {
	limit := slices.IndexFunc(caps[:], func(spelling string) bool { return strings.EqualFold(spelling, name) })
	if limit < 0 {
		return available
	}
	return slices.DeleteFunc(slices.Clone(available), func(l Level) bool { return l > Level(limit) })
}

// With calls f at the given level. Nothing else may be computing.
func With(l Level, f func()) {
	defer func(was Level) { Active = was }(Active)
	Active = l
	f()
}

// Sets holds a package's kernels by level. A level that adds nothing for the package is nil, which Portable never is.
type Sets[Kernels any] [levels]*Kernels

// Active returns the kernels for the level in use.
func (s *Sets[Kernels]) Active() *Kernels {
	l := Active
	for s[l] == nil {
		l--
	}
	return s[l]
}
