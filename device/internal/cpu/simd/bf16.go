//go:build amd64 && !softbf16

package simd

import "golang.org/x/sys/cpu"

// hasBF16 leaves out Intel's processors, whose VDPBF16PS is slower than the two multiply-adds that it replaces.
var hasBF16 = cpu.X86.HasAVX512BF16 && isAMD
