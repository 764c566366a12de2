package tensor

import "gonum.org/v1/gonum/mat"

// FromMatrix returns a copy of a gonum matrix, in F64.
func FromMatrix(on Place, m mat.Matrix) *Tensor {
	rows, cols := m.Dims()
	if rows == 0 || cols == 0 {
		return Empty(on, F64, rows, cols)
	}
	return FromSlice(on, mat.DenseCopyOf(m).RawMatrix().Data, rows, cols)
}

// ToMatrix returns a copy of t, which has rank 2, as a gonum matrix. One without elements has no size there.
func (t *Tensor) ToMatrix() *mat.Dense {
	t.checkLive("ToMatrix")
	if t.Rank() != 2 {
		fail("ToMatrix", "shape %v is not a matrix", t.view.Shape)
	}
	if t.Len() == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(t.Dim(0), t.Dim(1), ToSlice[float64](t))
}
