package backend

import "github.com/wick/wick/internal/dtype"

// Fused holds the primitives in which a transformer spends its time. Their operands are contiguous and F32,
// except that a weight matrix may also be F16, BF16 or quantised.
type Fused interface {
	// Linear stores act(x·Weightᵀ + Bias) in each product's Dst. x is [..., in], with in > 0.
	Linear(x View, act Activation, products []Product)
	// GatedLinear stores act(gate) * up in gate.Dst, where gate and up are computed as by Linear.
	GatedLinear(x View, act Activation, gate, up Product)
	// Embedding copies the rows of the weight matrix that ids names, as I32 or I64, to dst.
	Embedding(dst, weight, ids View)
	// RoPE rotates pairs of each head of x, [..., tokens, heads, headDim], by the angles whose cosines and
	// sines are given as [tokens, pairs]. Pair i is elements 2i and 2i+1 if interleaved, else i and i+pairs.
	// Elements past 2*pairs are copied.
	RoPE(dst, x, cos, sin View, interleaved bool)

	// PageSize returns the bytes in a page of keys and values. The layout within it is the back end's own.
	PageSize(layout PageLayout) int
	// AllocPage is AllocPooled for a page. Copy takes one only whole, as bytes.
	AllocPage(layout PageLayout) *Buffer
	// StoreKV writes keys and values, [rows, heads, headDim], as the last Rows positions of each span.
	StoreKV(k, v View, layout PageLayout, spans []Span)
	// Attend computes softmax(scores)·v for q and dst, [rows, heads, headDim], against each span's pages.
	// Consecutive query heads share a key head. Page positions from Len on hold undefined bytes.
	Attend(dst, q View, layout PageLayout, spans []Span, o Attention)
}

// UnpagedAttention is a shortcut that a back end may offer, for sequences whose keys nobody keeps.
type UnpagedAttention interface {
	// AttendUnpaged gives exactly what StoreKV into empty F32 pages and then Attend would, for sequences of the given
	// numbers of rows, unless it rounds to BF16.
	AttendUnpaged(dst, q, k, v View, rows []int, o Attention)
}

// Product is one projection of Linear's input.
type Product struct {
	Dst    View // [..., out]
	Weight View // [out, in]
	Bias   View // [out], or absent
	Fast   bool // x may be rounded to a 16-bit Weight's type, or to 8 bits for a quantised one. The products of a call agree
}

// Activation is an element-wise function that a primitive applies to its result.
type Activation uint8

// The activations.
const (
	Identity Activation = iota
	ReLU
	SiLU
	GELU
	GELUTanh
)

// PageTokens is the number of positions in a page of keys and values.
const PageTokens = 64

// PageLayout describes the keys and values in a page.
type PageLayout struct {
	DType          dtype.DType // F16, F32, or Q8_0 for 8 bits and a scale for each head of each key and value
	Heads, HeadDim int
}

// IsPageType reports whether a page can hold keys and values of a type.
func IsPageType(d dtype.DType) bool { return d == dtype.F16 || d == dtype.F32 || d == dtype.Q8_0 }

// Span is one sequence of a ragged batch. It takes the next Rows rows of the operands.
type Span struct {
	Index     int // among the sequences of the batch, counting those without rows
	Rows      int
	Len       int       // positions in the sequence, counting those that StoreKV is writing; positive if Rows is
	Pages     []*Buffer // position p is in Pages[p/PageTokens-FirstPage]
	Addresses []uint64  // the Addr of each page, side by side, because a GPU is sent them all in every step
	FirstPage int       // earlier pages are out of every query's window

	Bidirectional bool // under a causal mask, the rows see each other all the same
}

// Attention says which keys a query sees, and how they are scored. Row i of a span is at position Len-Rows+i.
// The views are F32, or absent. A query whose every score is minus infinity gives zeros.
type Attention struct {
	Scale   float32
	Causal  bool    // a query sees no later position
	Window  int     // if positive, a query sees only the positions that are fewer than this many away
	SoftCap float32 // if positive, a scaled product s becomes SoftCap·tanh(s/SoftCap), before any bias
	Fast    bool    // queries and weights may be rounded to F16, if that is the pages' type
	BF16    bool    // without pages, all operands and the weights may be rounded to BF16

	Bias         View // [span's Index, head, row of the span, key], with any strides but the last, which is 1
	DistanceBias View // contiguous [heads, 2*reach+1], by key's position less the query's, clamped to ±reach
	Sinks        View // contiguous [heads]: the score of one more key, whose value is zero
}
