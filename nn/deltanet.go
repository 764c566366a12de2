package nn

import "github.com/wick/wick/tensor"

// GatedDeltaNet is linear attention by the gated delta rule, behind a short convolution, as in Qwen3.5. What it
// remembers of a sequence is of a fixed size, and cannot rewind.
type GatedDeltaNet struct {
	QKV, Gate, Step, Beta *Linear       // give the operands of [tensor.DeltaRule.Apply]
	Conv                  *CausalConv1d // of QKV's result, or nil
	Rule                  tensor.DeltaRule
	Output                *Linear
}

// Forward maps [tokens, width] to [tokens, width], and adds the tokens to their sequences' caches.
func (d *GatedDeltaNet) Forward(x *tensor.Tensor, step *Step) *tensor.Tensor {
	step.checkRows("GatedDeltaNet", x)
	in := tensor.Linears(x, tensor.Identity,
		d.QKV.projection(), d.Gate.projection(), d.Step.projection(), d.Beta.projection())
	qkv := in[0]
	if d.Conv != nil {
		qkv = d.Conv.Step(qkv, step)
	}
	spans := step.stateSpans(d, func() *tensor.Tensor { return d.Rule.NewState(x.Device()) })
	return d.Output.Forward(d.Rule.Apply(qkv, in[1], in[2], in[3], spans...))
}
