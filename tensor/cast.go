package tensor

import "github.com/wick/wick/internal/quant"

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

// quantize returns a matrix in a block format, as a weight: read-only and outside every scope.
func (t *Tensor) quantize(d DType) *Tensor {
	blocks := make([]byte, d.Bytes(t.Len()))
	checkBytes("To", d, blocks, t.view.Shape)
	// A band of rows at a time, so that the whole matrix is never held in F32.
	cols := t.Dim(1)
	var values []float32
	done := 0
	for _, band := range t.Split(max(1, 1<<18/max(cols, 1)), 0) {
		Scoped(band, func(band *Tensor) *Tensor {
			values = AppendTo(values[:0], band)
			return nil
		})
		quant.Quantize(d, blocks[d.Bytes(done):], values)
		done += len(values)
	}
	return importBytes("To", t.Device(), d, blocks, nil, t.view.Shape)
}
