package nn

import "github.com/wick/wick/tensor"

// MLP computes Down(Activation(Up(x))).
type MLP struct {
	Up, Down   *Linear
	Activation tensor.Activation
}

// Forward maps [..., in] to [..., out].
func (m *MLP) Forward(x *tensor.Tensor) *tensor.Tensor {
	return m.Down.Forward(tensor.Linears(x, m.Activation, m.Up.projection())[0])
}

// GatedMLP computes Down(Activation(Gate(x)) * Up(x)), which with SiLU is SwiGLU.
type GatedMLP struct {
	Gate, Up, Down *Linear
	Activation     tensor.Activation
}

// Forward maps [..., in] to [..., out].
func (m *GatedMLP) Forward(x *tensor.Tensor) *tensor.Tensor {
	return m.Down.Forward(tensor.GatedLinear(x, m.Activation, m.Gate.projection(), m.Up.projection()))
}
