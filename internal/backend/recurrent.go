package backend

// Recurrent holds the primitives that carry a state of a fixed size along each sequence of a ragged batch. Their
// operands are contiguous, F32 and not empty, and they update each span's state in place.
type Recurrent interface {
	// ShortConv stores act(bias + Σ weight[k] * x[row-taps+1+k]) in each row of dst. x and dst are [rows, channels],
	// weight is [taps, channels], and bias is [channels] or absent. A state is the taps-1 rows before its span.
	ShortConv(dst, x, weight, bias View, act Activation, spans []StateSpan)

	// DeltaStateLen returns the floats in the state of one value head. Their layout is the back end's own, and they
	// start as zeros.
	DeltaStateLen(keyDim, valueDim int) int
	// GatedDeltaRule stores in dst, [rows, ValueHeads*ValueDim], what tensor.DeltaRule describes.
	GatedDeltaRule(dst View, r DeltaRule, spans []StateSpan)
}

// StateSpan is one sequence of a ragged batch: Rows rows of the operands, at least one, from Row on.
type StateSpan struct {
	Row, Rows int
	State     View // absent if it has no elements
}

// DeltaRule holds the operands of the gated delta rule.
type DeltaRule struct {
	KeyHeads, KeyDim, ValueHeads, ValueDim int
	Tiled                                  bool
	Eps                                    float32

	QKV                 View // [rows, 2*KeyHeads*KeyDim + ValueHeads*ValueDim]
	Gate                View // [rows, ValueHeads*ValueDim]
	Step, Beta          View // [rows, ValueHeads]
	DecayRate, StepBias View // [ValueHeads]
	Norm                View // [ValueDim]
}

// KeyEps is added to the squared length of a query or a key before that is made one.
const KeyEps = 1e-6

// MaxDeltaKeyDim is the widest key that a back end need take.
const MaxDeltaKeyDim = 256
