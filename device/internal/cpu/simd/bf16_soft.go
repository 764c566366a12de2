//go:build !amd64 || softbf16

package simd

// hasBF16 is asked only of a processor with AVX-512. Under the tag softbf16, which is for tests, that is all that the
// kernels need.
const hasBF16 = true
