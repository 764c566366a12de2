package portable

import "github.com/wick/wick/internal/backend"

// ScanWidth is the most columns that Accumulate takes at once.
const ScanWidth = 256

// Accumulate stores the running Sum or Prod down each column of a matrix in dst, computing in type A.
// Both matrices have rows that are stride apart.
func Accumulate[A, T Number](op backend.ReduceOp, dst, src []T, rows, cols, stride int) {
	if stride == 1 && op == backend.Sum { // One total can stay in a register.
		var total A
		dst = dst[:rows]
		for i, x := range src[:rows] {
			total += A(x)
			dst[i] = T(total)
		}
		return
	}
	var totals [ScanWidth]A
	for i, x := range src[:cols] {
		totals[i], dst[i] = A(x), x
	}
	for row := 1; row < rows; row++ {
		out := dst[row*stride:][:cols]
		for i, x := range src[row*stride:][:cols] {
			if op == backend.Sum {
				totals[i] += A(x)
			} else {
				totals[i] *= A(x)
			}
			out[i] = T(totals[i])
		}
	}
}

// TrackExtremes is Accumulate for Min or Max. It also stores the row of each extreme in indices.
func TrackExtremes[T Number](op backend.ReduceOp, dst, src []T, indices []int64, rows, cols, stride int) {
	copy(dst[:cols], src)
	clear(indices[:cols])
	for row := 1; row < rows; row++ {
		for i := row * stride; i < row*stride+cols; i++ {
			if x, best := src[i], dst[i-stride]; op == backend.Min && x <= best || op == backend.Max && x >= best || IsNaN(x) {
				dst[i], indices[i] = x, int64(row)
			} else {
				dst[i], indices[i] = best, indices[i-stride]
			}
		}
	}
}
