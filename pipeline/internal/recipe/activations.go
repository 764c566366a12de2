package recipe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wick/wick/tensor"
)

type activation = func(x *tensor.Tensor) *tensor.Tensor

// activations are the classes of torch.nn that need no arguments, as they act outside training.
var activations = map[string]activation{
	"Identity": tensor.Identity.Forward,
	"Dropout":  tensor.Identity.Forward,
	"ReLU":     tensor.ReLU.Forward,
	"GELU":     tensor.GELU.Forward,
	"SiLU":     tensor.SiLU.Forward,
	"Tanh":     (*tensor.Tensor).Tanh,
	"Sigmoid":  (*tensor.Tensor).Sigmoid,

	"LeakyReLU": leakyReLU(0.01),
	"PReLU":     leakyReLU(0.25), // unless it has been trained
	"RReLU":     leakyReLU((1.0/8 + 1.0/3) / 2),
	"ReLU6":     func(x *tensor.Tensor) *tensor.Tensor { return x.Clamp(0, 6) },
	"ELU":       func(x *tensor.Tensor) *tensor.Tensor { return x.ELU(1) },
	"CELU":      func(x *tensor.Tensor) *tensor.Tensor { return x.ELU(1) },
	"SELU":      selu,

	"Softplus":   softplus,
	"Mish":       func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(softplus(x).Tanh()) },
	"LogSigmoid": func(x *tensor.Tensor) *tensor.Tensor { return softplus(x.Neg()).Neg() },
	"Softsign":   func(x *tensor.Tensor) *tensor.Tensor { return x.Div(x.Abs().AddScalar(1)) },

	"Hardtanh":    func(x *tensor.Tensor) *tensor.Tensor { return x.Clamp(-1, 1) },
	"Hardsigmoid": hardSigmoid,
	"Hardswish":   func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(hardSigmoid(x)) },
	"Hardshrink":  func(x *tensor.Tensor) *tensor.Tensor { return x.MaskedFill(x.Abs().LessEqualScalar(0.5), 0) },
	"Softshrink":  func(x *tensor.Tensor) *tensor.Tensor { return x.Sub(x.Clamp(-0.5, 0.5)) },
	"Tanhshrink":  func(x *tensor.Tensor) *tensor.Tensor { return x.Sub(x.Tanh()) },

	"Softmax":    func(x *tensor.Tensor) *tensor.Tensor { return x.Softmax(-1) },
	"Softmin":    func(x *tensor.Tensor) *tensor.Tensor { return x.Neg().Softmax(-1) },
	"LogSoftmax": func(x *tensor.Tensor) *tensor.Tensor { return x.LogSoftmax(-1) },
	"GLU": func(x *tensor.Tensor) *tensor.Tensor {
		half := x.Dim(-1) / 2
		return x.Narrow(-1, 0, half).Mul(x.Narrow(-1, half, x.Dim(-1)-half).Sigmoid())
	},
}

func leakyReLU(slope float64) activation {
	return func(x *tensor.Tensor) *tensor.Tensor { return x.ClampMin(0).Add(x.ClampMax(0).MulScalar(slope)) }
}

func selu(x *tensor.Tensor) *tensor.Tensor {
	return x.ELU(1.6732632423543772).MulScalar(1.0507009873554805)
}

func softplus(x *tensor.Tensor) *tensor.Tensor {
	return x.ClampMin(0).Add(x.Abs().Neg().Exp().AddScalar(1).Log())
}

func hardSigmoid(x *tensor.Tensor) *tensor.Tensor { return x.ScaleAdd(1.0/6, 0.5).Clamp(0, 1) }

// findActivation returns the function that a settings file names by its Python class.
func findActivation(class string) (activation, error) {
	if f := activations[className(class)]; f != nil && strings.HasPrefix(class, "torch.") {
		return f, nil
	}
	return nil, unsupported("the activation %s, which is none of torch.nn's", class)
}

// chooseScore finds a cross-encoder's activation in any of the places where sentence-transformers has kept it.
func (r *Recipe) chooseScore(current string) (err error) {
	var config struct {
		Older struct {
			Name string `json:"activation_fn"`
		} `json:"sentence_transformers"`
		Oldest string `json:"sbert_ce_default_activation_function"`
	}
	if err := json.Unmarshal(r.Config, &config); err != nil {
		return fmt.Errorf("config.json: %w", err)
	}
	r.Score, err = findActivation(cmp.Or(current, config.Older.Name, config.Oldest, "torch.nn.Sigmoid"))
	return err
}
