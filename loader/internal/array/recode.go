package array

import "github.com/wick/wick/internal/dtype"

// Recode returns the array of type d whose rows convert makes from the bytes of as many rows of a.
func (a Array) Recode(d dtype.DType, convert func(dst, rows []byte)) Array {
	recoded := a
	recoded.DType = d
	recoded.compute = func(dst []byte, first, n int) {
		a.withRows(first, n, func(rows []byte) { convert(dst, rows) })
	}
	return recoded
}

// Join returns the array whose rows join makes from the bytes of as many rows of a and of b. They may lie in different
// files.
func Join(d dtype.DType, shape []int, a, b Array, join func(dst, rowsOfA, rowsOfB []byte)) Array {
	joined := Array{DType: d, Shape: shape, Data: a.Data, parts: []Array{a, b}}
	joined.compute = func(dst []byte, first, n int) {
		a.withRows(first, n, func(rowsOfA []byte) {
			b.withRows(first, n, func(rowsOfB []byte) { join(dst, rowsOfA, rowsOfB) })
		})
	}
	return joined
}
