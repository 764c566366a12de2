package backend

// Images holds the operations on planes. Their operands are contiguous and not empty, and F32 unless it is said.
type Images interface {
	// Conv2d takes x as [batch, height, width, in], weight as [out, rows, columns, in/Groups], and dst as [batch, any
	// height, any width, out]. It adds bias, [out], and residual, which is like dst, and applies the activation. Either
	// may be absent. Along each axis, taps read as those of Conv1d do.
	Conv2d(dst, x, weight, bias, residual View, c Conv2d)
	// Blend makes each of the m rows of dst, [outer, m, inner], from the rows of x, [outer, n, inner], that indices names:
	// I64 of shape [m, taps], of which those out of range are skipped. The row is their sum times weights, [m, taps], or
	// if weights is absent their maximum, which NaN wins.
	Blend(dst, x, indices, weights View)
}

// Conv2d is the geometry of a convolution, down and across.
type Conv2d struct {
	Stride, Dilation, Padding [2]int
	Groups                    int
	Activation                Activation
}
