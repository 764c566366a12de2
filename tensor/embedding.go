package tensor

import "slices"

// Embedding returns the rows of weight, [rows, width], that the integers in ids name: [ids..., width] in F32.
func Embedding(ids, weight *Tensor) *Tensor {
	op := begin("Embedding", ids)
	defer op.end()
	op.use(weight)
	if !ids.DType().IsInteger() || weight.Rank() != 2 {
		op.fail("needs integer ids and a matrix, not %v ids and shape %v", ids.DType(), weight.view.Shape)
	}
	index := I64
	if ids.DType() == I32 {
		index = I32
	}
	out := op.result(F32, append(slices.Clone(ids.view.Shape), weight.Dim(1))...)
	if out.Len() > 0 {
		op.backend.Embedding(out.view, op.weight(weight).view, op.dense(ids, index).view)
	}
	return out
}
