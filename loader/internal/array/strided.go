package array

import "github.com/wick/wick/internal/raw"

// Strided returns the array whose elements lie in Data the given numbers of elements apart, a number for each
// dimension. a must be neither quantised nor computed, and have at least one dimension.
func (a Array) Strided(strides []int) Array {
	last, size := len(a.Shape)-1, a.DType.Bytes(1)
	width, strided := a.Shape[last], a
	strided.strides = strides
	strided.compute = func(dst []byte, first, n int) {
		starts := make([]int, n)
		for i := range starts {
			for dim, row := last-1, first+i; dim >= 0; dim, row = dim-1, row/a.Shape[dim] {
				starts[i] += row % a.Shape[dim] * strides[dim]
			}
		}
		switch size {
		case 2:
			gather(raw.As[[2]byte](dst), raw.As[[2]byte](a.Data), starts, width, strides[last])
		case 4:
			gather(raw.As[[4]byte](dst), raw.As[[4]byte](a.Data), starts, width, strides[last])
		case 8:
			gather(raw.As[[8]byte](dst), raw.As[[8]byte](a.Data), starts, width, strides[last])
		default:
			gather(dst, a.Data, starts, width, strides[last])
		}
	}
	return strided
}

// gather copies the rows that begin at starts. It goes by columns, which a transposed matrix keeps together.
func gather[Element any](dst, src []Element, starts []int, width, stride int) {
	for j := range width {
		for i, start := range starts {
			dst[i*width+j] = src[start+j*stride]
		}
	}
}

// Transpose returns the transpose of a matrix that is not quantised, and is either stored or [Array.Strided].
func (a Array) Transpose() Array {
	strides := a.strides
	if strides == nil {
		strides = []int{a.Shape[1], 1}
	}
	return a.Reshape(a.Shape[1], a.Shape[0]).Strided([]int{strides[1], strides[0]})
}
