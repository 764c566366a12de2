package backend

// Mixtures holds the primitives of a mixture of experts. Their operands are contiguous, and F32 but for ids and the
// experts' matrices.
type Mixtures interface {
	// Route stores in each row of the I64 ids, [tokens, k], the positions of the k largest logits of that row of
	// [tokens, experts], in ArgSort's descending order. weights gets their softmax: among themselves if normalize
	// is set, and otherwise among the whole row.
	Route(weights, ids, logits View, normalize bool)
	// MixExperts stores in each row of dst, [..., out], the outputs for that row of x of the experts that the I64 ids,
	// [..., k], name, each times its weight, and summed in that order. An id out of range is a fault.
	// fast is as in Product.
	MixExperts(dst, x, weights, ids View, experts *Experts, fast bool)
}

// Experts is a set of gated feed-forwards, whose products have no Dst. Their gates are alike in type and shape, as are
// their ups and their downs, and no size is zero. It does not change between calls.
type Experts struct {
	Gate, Up, Down []Product // by expert
	Gating

	Private any // for the back end to keep what it derives from the rest
}

// Gating joins a gate g and an up u as Activation(Slope·min(g, Limit))/Slope · (clamp(u, ±Limit) + Shift).
type Gating struct {
	Activation          Activation
	Slope, Limit, Shift float32 // 1, infinity and 0 change nothing
}
