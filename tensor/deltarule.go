package tensor

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

// DeltaRule is the linear attention of Gated DeltaNet. Each value head remembers a matrix S, [KeyDim, ValueDim].
// With its query q and key k scaled to length 1, a token does this:
//
//	S *= exp(-DecayRate * softplus(step + StepBias))
//	S += k ⊗ (v - k·S) * sigmoid(beta)
//	output = RMSNorm(q·S / √KeyDim, Norm, Eps) * SiLU(gate)
type DeltaRule struct {
	KeyHeads, KeyDim     int // KeyDim is at most 256
	ValueHeads, ValueDim int // ValueHeads is a multiple of KeyHeads
	// Tiled gives value head h the key head h % KeyHeads, as in GGUF files. Otherwise consecutive ones share a key head.
	Tiled bool

	DecayRate, StepBias *Tensor // [ValueHeads]
	Norm                *Tensor // [ValueDim]
	Eps                 float64
}

// NewState returns the state before a sequence's first token. Its size and layout are the device's own.
func (r DeltaRule) NewState(on Place) *Tensor {
	op := beginOn("DeltaRule.NewState", on)
	defer op.end()
	state := op.result(F32, r.stateShape(&op)...)
	op.assign(state, filler(&op, F32, uint8(0)))
	return state
}

// stateShape also checks the sizes.
func (r DeltaRule) stateShape(o *op) []int {
	const mostValues = 1 << 24 // which keeps every product of sizes in range
	if min(r.KeyHeads, r.KeyDim, r.ValueHeads, r.ValueDim) < 1 || r.ValueHeads%r.KeyHeads != 0 ||
		r.KeyDim > backend.MaxDeltaKeyDim || r.ValueDim > mostValues/r.ValueHeads {
		o.fail("cannot have %d key heads of %d and %d value heads of %d", r.KeyHeads, r.KeyDim, r.ValueHeads, r.ValueDim)
	}
	return []int{r.ValueHeads, o.backend.DeltaStateLen(r.KeyDim, r.ValueDim)}
}

// Apply runs the rule over the rows of each span, and returns F32 in the shape of gate, [rows, ValueHeads*ValueDim].
// A row of qkv is every query head, every key head and then every value head. step and beta are [rows, ValueHeads].
// On the CPU, the result does not depend on how a sequence is cut into calls.
func (r DeltaRule) Apply(qkv, gate, step, beta *Tensor, spans ...StateSpan) *Tensor {
	op := begin("DeltaRule.Apply", qkv, gate, step, beta, r.DecayRate, r.StepBias, r.Norm)
	defer op.end()
	stateShape := r.stateShape(&op)
	if qkv.Rank() != 2 {
		op.fail("qkv of shape %v is not a matrix", qkv.view.Shape)
	}
	operand := func(name string, t *Tensor, shape ...int) backend.View {
		if !slices.Equal(t.view.Shape, shape) {
			op.fail("%s has shape %v, not %v", name, t.view.Shape, slices.Clone(shape))
		}
		return op.dense(t, F32).view
	}
	rows, width := qkv.Dim(0), r.ValueHeads*r.ValueDim
	states := op.useStates(spans, rows, stateShape...)
	operands := backend.DeltaRule{
		KeyHeads: r.KeyHeads, KeyDim: r.KeyDim, ValueHeads: r.ValueHeads, ValueDim: r.ValueDim,
		Tiled: r.Tiled, Eps: float32(r.Eps),
		QKV:       operand("qkv", qkv, rows, 2*r.KeyHeads*r.KeyDim+width),
		Gate:      operand("gate", gate, rows, width),
		Step:      operand("step", step, rows, r.ValueHeads),
		Beta:      operand("beta", beta, rows, r.ValueHeads),
		DecayRate: operand("DecayRate", r.DecayRate, r.ValueHeads),
		StepBias:  operand("StepBias", r.StepBias, r.ValueHeads),
		Norm:      operand("Norm", r.Norm, r.ValueDim),
	}
	out := op.result(F32, rows, width)
	if rows > 0 {
		op.backend.GatedDeltaRule(out.view, operands, states)
	}
	return out
}
