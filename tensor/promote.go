package tensor

import (
	"math"

	"github.com/wick/wick/internal/backend"
)

// promote returns the type that holds the values of both types: PyTorch's choice, or NumPy's where that has none.
func promote(a, b DType) DType {
	a, b = min(a, b), max(a, b) // The order is Bool, unsigned, signed, float, each by size.
	switch {
	case a == F16 && b == BF16:
		return F32
	case a == Bool || a >= I8 || b < I8 || b.IsFloat():
		return b
	case a == U64:
		return F64
	}
	return max(b, a-U8+I16) // A signed type holds an unsigned one of half its size.
}

// commonType returns the type that an operation on a and b computes in. As in PyTorch, a tensor of rank 0 widens
// one of a higher rank only to a higher kind: from Bool to an integer, or from either to a float.
func commonType(a, b *Tensor) DType {
	if a.Rank() == 0 {
		a, b = b, a
	}
	if a.Rank() > 0 && b.Rank() == 0 && kindOf(b.DType()) <= kindOf(a.DType()) {
		return a.DType()
	}
	return promote(a.DType(), b.DType())
}

func kindOf(d DType) int {
	switch {
	case d.IsFloat():
		return 2
	case d.IsInteger():
		return 1
	}
	return 0
}

// typeWith returns the type that an operation on elements of type d and on scalars computes in.
// A whole number counts as a Python int would.
func typeWith(d DType, scalars ...float64) DType {
	if d == Bool {
		d = I64
	}
	least, limit := -float64(1<<63), float64(1<<63)
	if d == U64 {
		least, limit = 0, 1<<64
	}
	for _, s := range scalars {
		if s != math.Trunc(s) || s < least || s >= limit {
			return floatType(d)
		}
	}
	return d
}

// floatType returns the type of a function of d whose results are not whole numbers.
func floatType(d DType) DType {
	if d.IsFloat() {
		return d
	}
	return F32
}

// sumType returns F32, F64 or I64, in which to add and multiply elements of type d. Those wrap alike in every
// integer type, so narrowing the result afterwards loses nothing.
func sumType(d DType) DType {
	if d.IsFloat() {
		return backend.Wide(d)
	}
	return I64
}

// convert returns an operand as type d, with any strides: itself if it has that type, else a copy.
func (o *op) convert(t *Tensor, d DType) *Tensor {
	if t.DType() == d {
		return t
	}
	return o.copyAs(t, d)
}
