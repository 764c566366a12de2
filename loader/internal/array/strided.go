package array

// Strided returns the array whose elements lie in Data the given numbers of elements apart, a number for each
// dimension. a must be neither quantised nor computed, and have at least one dimension.
func (a Array) Strided(strides []int) Array {
	last, size := len(a.Shape)-1, a.DType.Bytes(1)
	width, strided := a.Shape[last], a
	strided.strides = strides
	strided.compute = func(first, n int) []byte {
		starts := make([]int, n)
		for i := range starts {
			for dim, row := last-1, first+i; dim >= 0; dim, row = dim-1, row/a.Shape[dim] {
				starts[i] += row % a.Shape[dim] * strides[dim]
			}
		}
		out := make([]byte, n*width*size)
		for j := range width { // by columns, which are what a transposed matrix keeps together
			for i, start := range starts {
				copy(out[(i*width+j)*size:][:size], a.Data[(start+j*strides[last])*size:])
			}
		}
		return out
	}
	return strided
}

// Transpose returns the transpose of a matrix that is not quantised, and is either stored or [Array.Strided].
func (a Array) Transpose() Array {
	strides := a.strides
	if strides == nil {
		strides = []int{a.Shape[1], 1}
	}
	return a.Reshape(a.Shape[1], a.Shape[0]).Strided([]int{strides[1], strides[0]})
}
