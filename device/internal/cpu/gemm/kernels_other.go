//go:build !amd64 && !arm64

package gemm

// Without assembly the level is always simd.Portable, and nothing looks here.
var (
	vectorTiles      []*tileSet
	vectorDots       [][dotTokens]dotKernel
	vectorTransposes []transposeKernel
)

var rotateHalves func(dst, x, cos, sin *float32, pairs int)
