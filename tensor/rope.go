package tensor

// RoPELayout says which elements of a head form the pairs that [RoPE] rotates.
type RoPELayout uint8

// The layouts.
const (
	// RoPEHalves pairs element i with element i+pairs, as transformers does.
	RoPEHalves RoPELayout = iota
	// RoPEInterleaved pairs element 2i with element 2i+1, as the RoFormer paper does.
	RoPEInterleaved
)

// RoPE applies rotary position embeddings to x, [..., tokens, heads, headDim], and returns F32. cos and sin,
// [tokens, pairs], give the angle for each pair of each token. Elements past the pairs are left as they are.
func RoPE(x, cos, sin *Tensor, layout RoPELayout) *Tensor {
	op := begin("RoPE", x, cos, sin)
	defer op.end()
	if x.Rank() < 3 || cos.Rank() != 2 || sin.Rank() != 2 || cos.Dim(0) != x.Dim(-3) || 2*cos.Dim(1) > x.Dim(-1) ||
		sin.Dim(0) != cos.Dim(0) || sin.Dim(1) != cos.Dim(1) {
		op.fail("input %v does not match cos %v and sin %v", x.view.Shape, cos.view.Shape, sin.view.Shape)
	}
	if layout > RoPEInterleaved {
		op.fail("the layout is neither RoPEHalves nor RoPEInterleaved")
	}
	if cos.Len() == 0 || x.Len() == 0 {
		return op.copyAs(x, F32)
	}
	out := op.result(F32, x.view.Shape...)
	op.backend.RoPE(out.view, op.dense(x, F32).view, op.dense(cos, F32).view, op.dense(sin, F32).view, layout == RoPEInterleaved)
	return out
}
