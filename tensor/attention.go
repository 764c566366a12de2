package tensor

import (
	"math"
	"slices"
)

// CausalMask returns Bool of shape [queries, keys], which is true where a query may see a key: at the query's own
// position or before it. Query i is at position offset+i, so the offset is the number of keys already cached.
func CausalMask(on Place, queries, keys, offset int) *Tensor {
	op := beginOn("CausalMask", on)
	defer op.end()
	countElements(op.name, []int{queries, keys})
	return constant(&op, Bool, true).Expand(queries, keys).Tril(offset)
}

// AttentionOptions configures [Attention].
type AttentionOptions struct {
	// Mask, if not nil, broadcasts to the scores, [..., heads, queries, keys]. A Bool mask is true where a query
	// may see a key, and a float mask is added to the scores. A query that sees no key gives zeros.
	Mask *Tensor
	// Causal hides from query i the keys after key i, as PyTorch's is_causal does. Queries that follow cached keys
	// need a [CausalMask] instead.
	Causal bool
	// Scale multiplies the scores. Zero means 1/√headDim.
	Scale float64
}

// scoresAtOnce bounds the memory that Attention takes, which would otherwise grow with queries × keys.
const scoresAtOnce = 1 << 21

// Attention returns softmax(Scale·q·kᵀ + Mask)·v, as PyTorch's scaled_dot_product_attention does. q is
// [..., heads, queries, headDim], k is [..., keyHeads, keys, headDim] and v is [..., keyHeads, keys, width]; the
// result is [..., heads, queries, width]. Leading dimensions broadcast, and if keyHeads divides heads, consecutive
// query heads share a key head. The scores are never all stored.
func Attention(q, k, v *Tensor, opts AttentionOptions) *Tensor {
	op := begin("Attention", q, k, v)
	defer op.end()
	if min(q.Rank(), k.Rank(), v.Rank()) < 2 || q.Dim(-1) != k.Dim(-1) || k.Dim(-2) != v.Dim(-2) {
		op.fail("queries %v, keys %v and values %v do not match", q.view.Shape, k.view.Shape, v.view.Shape)
	}
	if opts.Scale == 0 {
		opts.Scale = 1 / math.Sqrt(float64(max(q.Dim(-1), 1)))
	}
	d := floatType(promote(q.DType(), promote(k.DType(), v.DType())))
	wide := sumType(d)
	q, k, v = op.convert(q, wide), op.convert(k, wide), op.convert(v, wide)
	leading := func(t *Tensor) []int {
		shape := t.Shape()[:t.Rank()-2]
		if sharesHeads(t, q) {
			shape[len(shape)-1] = q.Dim(-3)
		}
		return shape
	}
	batch := slices.Clip(op.broadcastShape(leading(q), op.broadcastShape(leading(k), leading(v))))
	queries, keys := q.Dim(-2), k.Dim(-2)
	q = q.expanded(op.name, append(batch, queries, q.Dim(-1)))
	if opts.Mask != nil {
		if op.use(opts.Mask); opts.Mask.DType().IsInteger() {
			op.fail("the mask is bool or float, not %v", opts.Mask.DType())
		}
		op.stretch(opts.Mask, append(batch, queries, keys))
	}

	out := op.result(d, append(batch, queries, v.Dim(-1))...)
	if keys == 0 || out.Len() == 0 {
		op.assign(out, constant(&op, d, 0))
		return out
	}
	if wide == F32 && opts.suitsFused(q, k, v) {
		Within(out, func(scope Place) { out.CopyFrom(opts.fused(scope, q, k, v)) })
		return out
	}
	k, v = shareHeads(k, q), shareHeads(v, q)
	step := max(16, scoresAtOnce/countElements(op.name, append(batch, keys)))
	for first := 0; first < queries; first += step {
		count := min(step, queries-first)
		Within(out, func(scope Place) {
			block := Empty(scope, wide, append(batch, count, q.Dim(-1))...)
			block.CopyFrom(q.Narrow(-2, first, count))
			op.assign(out.Narrow(-2, first, count), opts.weights(block, k, first).MatMul(v))
		})
	}
	return out
}

// weights returns how much each of a block of queries, which starts at the given one, attends to each key.
func (opts AttentionOptions) weights(q, k *Tensor, first int) *Tensor {
	scores, hidden := q.MatMulTransposed(k), math.Inf(-1)
	scores.ScaleAddInPlace(opts.Scale, 0)
	add := func(mask *Tensor) {
		if mask.DType() == Bool {
			mask = Where(mask, Scalar(scores, float32(0)), Scalar(scores, float32(hidden)))
		}
		scores.AddInPlace(mask)
	}
	if opts.Causal {
		add(CausalMask(scores, q.Dim(-2), k.Dim(-2), first))
	}
	if opts.Mask == nil {
		return scores.Softmax(-1)
	}
	if opts.Mask.Rank() > 1 && opts.Mask.Dim(-2) > 1 {
		opts.Mask = opts.Mask.Narrow(-2, first, q.Dim(-2))
	}
	add(opts.Mask)
	return scores.Softmax(-1).MaskedFill(scores.Max(-1, KeepDim).EqualScalar(hidden), 0)
}

// sharesHeads reports whether each of several heads of keys or values serves several query heads.
func sharesHeads(t, q *Tensor) bool {
	return t.Rank() >= 3 && q.Rank() >= 3 && t.Dim(-3) > 1 && q.Dim(-3) > t.Dim(-3) && q.Dim(-3)%t.Dim(-3) == 0
}

// shareHeads repeats each head of keys or values for the query heads that share it.
func shareHeads(t, q *Tensor) *Tensor {
	if !sharesHeads(t, q) {
		return t
	}
	return t.RepeatInterleave(q.Dim(-3)/t.Dim(-3), -3)
}
