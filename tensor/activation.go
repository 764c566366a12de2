package tensor

import "github.com/wick/wick/internal/backend"

// Activation names an element-wise function that [Linears] and [GatedLinear] apply while their result is in cache.
type Activation uint8

// The activations.
const (
	Identity = Activation(backend.Identity)
	ReLU     = Activation(backend.ReLU)
	SiLU     = Activation(backend.SiLU)
	GELU     = Activation(backend.GELU)     // with erf, PyTorch's default
	GELUTanh = Activation(backend.GELUTanh) // with the tanh approximation
)

func (o *op) activation(a Activation) backend.Activation {
	if a > GELUTanh {
		o.fail("%d is not an activation", a)
	}
	return backend.Activation(a)
}
