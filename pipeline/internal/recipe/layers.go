package recipe

import (
	"cmp"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// wiring is how Dense and Normalize are told to work on features other than the sentence's vector.
type wiring struct {
	Input  string `json:"module_input_name"`
	Output string `json:"module_output_name"`
}

func (m *module) wire(w wiring) {
	m.input = cmp.Or(w.Input, sentenceFeature)
	m.output = cmp.Or(w.Output, m.input)
}

func (m *module) readDense(s settings) error {
	config := struct {
		wiring
		In         int    `json:"in_features"`
		Out        int    `json:"out_features"`
		Bias       bool   `json:"bias"`
		Activation string `json:"activation_function"`
		Residual   bool   `json:"use_residual"`
	}{Bias: true, Activation: "torch.nn.Tanh"}
	if err := s.read("config.json", &config); err != nil {
		return err
	}
	activate, err := findActivation(config.Activation)
	if err != nil {
		return s.blame(err)
	}
	m.wire(config.wiring)
	m.width = config.Out
	m.build = func(p nn.Params) layer {
		linear := &nn.Linear{Weight: p.Get("linear.weight", config.Out, config.In)}
		if config.Bias {
			linear.Bias = p.Get("linear.bias", config.Out).To(tensor.F32)
		}
		if className(config.Activation) == "PReLU" {
			activate = leakyReLU(tensor.Item[float64](p.Get("activation_function.weight", 1)))
		}
		shortcut := tensor.Identity.Forward
		if config.Residual && config.In != config.Out {
			shortcut = nn.LoadLinear(p.Sub("residual"), config.In, config.Out).Forward
		}
		return func(x *tensor.Tensor, _ *Batch) *tensor.Tensor {
			y := activate(linear.Forward(x))
			if config.Residual {
				return y.Add(shortcut(x))
			}
			return y
		}
	}
	return nil
}

func (m *module) readLayerNorm(s settings) error {
	var config struct {
		Width int `json:"dimension"`
	}
	m.build = func(p nn.Params) layer {
		norm := nn.LoadLayerNorm(p.Sub("norm"), config.Width, 1e-5)
		return func(x *tensor.Tensor, _ *Batch) *tensor.Tensor { return norm.Forward(x) }
	}
	return s.read("config.json", &config)
}

func (m *module) readNormalize(s settings) error {
	var config wiring
	if err := s.read("config.json", &config); err != nil && !isAbsent(err) { // Hardly any model has the file.
		return err
	}
	m.wire(config)
	m.forward = func(x *tensor.Tensor, _ *Batch) *tensor.Tensor {
		return x.Div(x.Square().Sum(-1).Sqrt().ClampMin(1e-12).Unsqueeze(-1))
	}
	return nil
}
