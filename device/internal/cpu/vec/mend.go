//go:build amd64 || arm64

package vec

import (
	"slices"

	"github.com/wick/wick/device/internal/cpu/portable"
	"github.com/wick/wick/internal/backend"
)

// mendUnary completes a kernel that gives NaN for the rare operands that it cannot handle.
func mendUnary(op backend.UnaryOp, kernel unaryKernel) unaryKernel {
	return func(dst, src []float32, _, _ float32) {
		src = preserved(src, dst)
		kernel(dst, src, 0, 0)
		eachNaN(dst, func(i int) { portable.UnaryFloat(backend.Unary{Op: op}, dst[i:i+1], src[i:]) })
	}
}

// mendBinary is mendUnary for two operands.
func mendBinary(op backend.BinaryOp, kernel binaryKernel) binaryKernel {
	return func(dst, a, b []float32) {
		a, b = preserved(a, dst), preserved(b, dst)
		kernel(dst, a, b)
		eachNaN(dst, func(i int) { portable.BinaryFloat(op, dst[i:i+1], a[i:], b[i:]) })
	}
}

func preserved(src, dst []float32) []float32 {
	if same(dst, src) {
		return slices.Clone(src)
	}
	return src
}

func eachNaN(values []float32, f func(i int)) {
	if !portable.IsNaN(Fold(backend.Sum, values)) {
		return
	}
	for i, x := range values {
		if portable.IsNaN(x) {
			f(i)
		}
	}
}
