package tensor

import (
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/quant"
)

// To returns t converted to another element type, or t itself if it has that type. A quantised result is a
// weight: read-only and outside every scope.
func (t *Tensor) To(d DType) *Tensor {
	op := op{name: "To"}
	defer op.end()
	op.use(t)
	if t.DType() == d {
		return t
	}
	if d.IsQuantized() {
		return t.quantize(d)
	}
	return op.copyAs(t, d)
}

// quantize returns a matrix, or a stack of them, in a block format, as a weight: read-only and outside every scope.
func (t *Tensor) quantize(d DType) *Tensor {
	blocks := make([]byte, d.Bytes(t.Len()))
	checkBytes("To", d, blocks, t.view.Shape)
	// A band of rows at a time, so that the whole matrix is never held in F32.
	perIndex := t.Len() / max(t.Dim(0), 1)
	var values []float32
	done := 0
	for _, band := range t.Split(max(1, 1<<18/max(perIndex, 1)), 0) {
		Scoped(band, func(band *Tensor) *Tensor {
			values = AppendTo(values[:0], band)
			return nil
		})
		quant.Quantize(d, blocks[d.Bytes(done):], values)
		done += len(values)
	}
	return importBytes("To", t.Device(), d, blocks, nil, t.view.Shape)
}

// unstacked returns the shape of the one matrix that a back end sees in a quantised stack.
func unstacked(shape []int) []int {
	if len(shape) == 3 {
		return []int{shape[0] * shape[1], shape[2]}
	}
	return shape
}

// asMatrix is unstacked for a contiguous view.
func asMatrix(v backend.View) backend.View {
	v.Shape = unstacked(v.Shape)
	v.Strides = []int{v.Shape[1], 1}
	return v
}
