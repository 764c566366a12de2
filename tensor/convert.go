package tensor

import (
	"gonum.org/v1/gonum/mat"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/raw"
)

// Scalar returns a tensor of rank 0 that holds value.
func Scalar[T Element](on Place, value T) *Tensor {
	return upload("Scalar", on, dtypeOf[T](), raw.Bytes([]T{value}), nil)
}

// Item returns the only element of t, converted to T.
func Item[T Element](t *Tensor) T {
	t.checkLive("Item")
	if t.Len() != 1 {
		fail("Item", "shape %v is not one element", t.view.Shape)
	}
	return ToSlice[T](t)[0]
}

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

// ToDevice returns t itself if it is on dev, and otherwise a copy there, outside every scope. A quantised tensor
// cannot move, because each device lays out its blocks in its own way: load it where it is needed.
func (t *Tensor) ToDevice(dev *device.Device) *Tensor {
	t.checkLive("ToDevice")
	if t.Device() == dev {
		return t
	}
	t.checkViewable("ToDevice")
	return upload("ToDevice", dev, t.DType(), t.Bytes(), t.view.Shape)
}
