//go:build !amd64 && !arm64

package qgemm

// Without assembly the level is always simd.Portable, and nothing looks here.
var (
	vectorKernels []kernel
	quantizeRow   func(dst *int8, gap int, x *float32, blocks int)
)
