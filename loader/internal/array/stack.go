package array

import "slices"

// Stack returns the array, [len(matrices), rows, width], of matrices that agree in type and shape. They may lie in
// different files.
func Stack(matrices []Array) Array {
	first := matrices[0]
	height, size := first.Shape[0], first.rowBytes()
	stack := Array{DType: first.DType, Shape: []int{len(matrices), height, first.width()}, Data: first.Data}
	stack.parts = matrices
	stack.compute = func(dst []byte, row, n int) {
		for end := row + n; row < end; {
			rows := min(end-row, height-row%height)
			matrices[row/height].read(dst[:rows*size], row%height, rows)
			dst, row = dst[rows*size:], row+rows
		}
	}
	return stack
}

// Band returns n rows, from first, of a matrix or of each matrix of a stack.
func (a Array) Band(first, n int) Array {
	axis := len(a.Shape) - 2
	height := a.Shape[axis]
	band := a.Reorder(func(i int) int { return i/n*height + first + i%n })
	band.Shape = slices.Clone(a.Shape)
	band.Shape[axis] = n
	return band
}

// guardParts calls f while all the parts can be read. Neighbours mostly share a file.
func guardParts(parts []Array, f func() error) error {
	if len(parts) == 0 {
		return f()
	}
	next := 1
	for next < len(parts) && parts[next].File == parts[0].File {
		next++
	}
	return parts[0].guard(func() error { return guardParts(parts[next:], f) })
}
