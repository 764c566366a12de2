package backend

// Convolutions holds the one-dimensional convolutions. Their operands are contiguous, F32 and not empty. x is
// [batch, in, length], dst is [batch, out, any length], and bias is [out] or absent.
type Convolutions interface {
	// Conv1d takes weight as [out, in/Groups, kernel]. Tap k of output position t reads position
	// t*Stride + k*Dilation - PadLeft of x, which is zero beyond either end.
	Conv1d(dst, x, weight, bias View, c Conv)
	// ConvTranspose1d takes weight as [in, out/Groups, kernel]. Tap k of input position t adds to position
	// t*Stride + k*Dilation - PadLeft of dst, if dst has it. A position that no tap reaches holds the bias.
	ConvTranspose1d(dst, x, weight, bias View, c Conv)
}

// Conv is the geometry of a convolution. The padding on the right follows from the length of dst.
type Conv struct {
	Stride, Dilation, Groups int // at least 1
	PadLeft                  int // at least 0, and perhaps longer than the input
}
