package main

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// recurrence is a gated running average of each channel, behind a short convolution.
type recurrence struct {
	conv             *nn.CausalConv1d
	input, gate, out *nn.Linear
}

func loadRecurrence(p nn.Params, c *config) *recurrence {
	square := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), c.Hidden, c.Hidden) }
	conv := nn.LoadConv1d(p.Sub("conv"), c.Hidden, c.Hidden, c.Kernel, tensor.ConvOptions{Groups: c.Hidden})
	return &recurrence{conv: &nn.CausalConv1d{Conv: conv}, input: square("input"), gate: square("gate"), out: square("out")}
}

// Forward maps [tokens, hidden] to [tokens, hidden].
func (r *recurrence) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x = r.conv.Step(x, step)
	h, keep := r.input.Forward(x), r.gate.Forward(x).Sigmoid()
	states := nn.StatesOf(step, r, func() *average { return &average{tensor.Zeros(x.Device(), tensor.F32, x.Dim(1))} })
	keeps := step.Split(keep)
	for i, rows := range step.Split(h) {
		states[i].scan(rows, keeps[i])
	}
	return r.out.Forward(h)
}

// average is the state of a recurrence. It has no Rewind method, so the scheduler goes back by snapshots.
type average struct{ last *tensor.Tensor } // [hidden], outside every scope

func (a *average) Bytes() (fixed, perToken int) { return 4 * a.last.Len(), 0 }
func (a *average) Fork() nn.State               { return &average{a.last.Clone()} }
func (a *average) Release()                     {}

// scan replaces each row of h, [tokens, hidden], with the average up to it.
func (a *average) scan(h, keep *tensor.Tensor) {
	for t := range h.Dim(0) {
		row := h.Select(0, t)
		row.AddInPlace(a.last.Sub(row).Mul(keep.Select(0, t)))
		a.last.CopyFrom(row)
	}
}
