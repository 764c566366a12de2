package backend

// Indexing holds the operations that move elements to or from places that other elements choose. No dst
// overlaps itself or an operand. Indices are I64, and one outside [0, size) is a fault, which names op: the
// operation that the user called.
type Indexing interface {
	// Gather sets dst[..., i] = src[..., index[..., i]]. The three are any strided views of one rank, at least 1.
	// dst and index have the same shape, src has it too but for its last size, and dst has src's type.
	Gather(op string, dst, src, index View)
	// Scatter sets dst[..., index[..., i]] = src[..., i], or adds to it, in the order of i. It is Gather with dst
	// and src exchanged. To add, the type is I64, F32 or F64.
	Scatter(op string, dst, src, index View, add bool)
	// Where sets dst to a where the Bool cond is true, and to b elsewhere. dst is contiguous, the others are any
	// strided views of its shape, and a and b have its type.
	Where(dst, cond, a, b View)
	// ArgSort fills each row of the I64 dst, [rows, k], with the positions of the k first elements of that row of
	// x, [rows, cols], in sorted order. Both are contiguous, and x is I64, U64, F32 or F64. NaN is above every
	// number, and equal elements keep their order in either direction.
	ArgSort(dst, x View, descending bool)
}
