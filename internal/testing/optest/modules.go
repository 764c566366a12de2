package optest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// checkpoint is an nn.Source in memory.
type checkpoint map[string]*T

func (c checkpoint) Names() []string { return slices.Collect(maps.Keys(c)) }

func (c checkpoint) Tensor(name string, _ *device.Device) (*T, error) { return c[name], nil }

func load[Layer any](c checkpoint, dev *device.Device, build func(nn.Params) Layer) Layer {
	layer, err := nn.Load(c, dev, build)
	if err != nil {
		panic(&tensor.Error{Op: "Load", Err: err})
	}
	return layer
}

func moduleCases(s *suite) {
	weightNormCases(s)
	for _, x := range []input{random(9, 2, 3), random(9, 3), random(1, 1, 3), random(4, 0, 3), random(4, 2, 5)} {
		for _, m := range []recurrentModule{{1, 1, false}, {2, 1, true}, {2, 2, true}} {
			m.addLSTMCases(s, x)
			m.addGRUCases(s, x)
		}
	}
	s.add("F.linear(F.linear(a, b).tanh(), b).relu()", func(a, b *T) *T {
		linear := &nn.Linear{Weight: b}
		return nn.Sequential{linear, nn.Func((*T).Tanh), nn.Sequential{}, nn.Sequential{linear, tensor.ReLU}}.Forward(a)
	}, random(2, 3), random(3, 3))
}

func weightNormCases(s *suite) {
	for function, names := range map[string][2]string{
		"weight_norm":                  {"weight_g", "weight_v"},
		"parametrizations.weight_norm": {"parametrizations.weight.original0", "parametrizations.weight.original1"},
	} {
		for dim, magnitude := range map[string]input{"0": random(4, 1, 1), "2": random(1, 1, 3), "None": random()} {
			add := func(class string, in, out int, build func(nn.Params) nn.Layer) {
				s.add(fmt.Sprintf(`
					m = torch.nn.utils.%s(torch.nn.%s(%d, %d, 3), dim=%s)
					m.load_state_dict({%q: b, %q: c, "bias": d})
					m(a)`, function, class, in, out, dim, names[0], names[1]),
					func(a, b, c, d *T) *T {
						return load(checkpoint{names[0]: b, names[1]: c, "bias": d}, a.Device(), build).Forward(a)
					}, random(in, 5), magnitude, random(4, 2, 3), random(out))
			}
			add("Conv1d", 2, 4, func(p nn.Params) nn.Layer { return nn.LoadConv1d(p, 2, 4, 3, tensor.ConvOptions{}) })
			add("ConvTranspose1d", 4, 2, func(p nn.Params) nn.Layer { return nn.LoadConvTranspose1d(p, 4, 2, 3, tensor.ConvOptions{}) })
		}
	}
}

// recurrentModule has 3 inputs and 4 hidden units. Its weights are cut from one tensor, in PyTorch's order.
type recurrentModule struct {
	layers, directions int
	bias               bool
}

var recurrentWeights = random(800).times(0.5)

// torch returns the Python that makes the module m of a class, with the weights b.
func (m recurrentModule) torch(class string) string {
	truth := map[bool]string{false: "False", true: "True"}
	return fmt.Sprintf(`
		m = torch.nn.%s(3, 4, %d, bias=%s, bidirectional=%s)
		torch.nn.utils.vector_to_parameters(b, m.parameters())
		`, class, m.layers, truth[m.bias], truth[m.directions == 2])
}

func (m recurrentModule) state(x input) input {
	return random(slices.Concat([]int{m.layers * m.directions}, x.shape[1:len(x.shape)-1], []int{4})...)
}

func (m recurrentModule) addLSTMCases(s *suite, x input) {
	lstm := func(flat *T) *nn.LSTM {
		return load(m.cut(flat, 4), flat.Device(), func(p nn.Params) *nn.LSTM { return nn.LoadLSTM(p, 3, 4, m.layers) })
	}
	s.add(m.torch("LSTM")+"y, state = m(a, (c, d))\n\t\t[y, *state]", func(a, b, c, d *T) []*T {
		y, state := lstm(b).Run(a, nn.LSTMState{H: c, C: d})
		return []*T{y, state.H, state.C}
	}, x, recurrentWeights, m.state(x), m.state(x))
	if m.directions == 1 {
		streamed := func(a, b *T) (*T, *T) { return wholeAndStreamed(lstm(b), a, 0) }
		s.add(m.torch("LSTM")+"[m(a)[0]] * 2", streamed, x, recurrentWeights)
	}
}

func (m recurrentModule) addGRUCases(s *suite, x input) {
	gru := func(flat *T) *nn.GRU {
		return load(m.cut(flat, 3), flat.Device(), func(p nn.Params) *nn.GRU { return nn.LoadGRU(p, 3, 4, m.layers) })
	}
	for _, state := range []input{m.state(x), random(5, 4)} {
		s.add(m.torch("GRU")+"[*m(a, c), c]", func(a, b, c *T) []*T {
			y, state := gru(b).Run(a, c)
			return []*T{y, state, c}
		}, x, recurrentWeights, state)
	}
	if m.directions == 1 {
		streamed := func(a, b *T) (*T, *T) { return wholeAndStreamed(gru(b), a, 0) }
		s.add(m.torch("GRU")+"[m(a)[0]] * 2", streamed, x, recurrentWeights)
	}
}

// cut makes the checkpoint of a module with the given number of gates.
func (m recurrentModule) cut(flat *T, gates int) checkpoint {
	c, rows, used := checkpoint{}, 4*gates, 0
	take := func(name string, width int) {
		c[name] = flat.Narrow(0, used, rows*width).Reshape(rows, width).Squeeze(1)
		used += rows * width
	}
	for layer, in := 0, 3; layer < m.layers; layer, in = layer+1, 4*m.directions {
		for _, direction := range []string{"", "_reverse"}[:m.directions] {
			suffix := fmt.Sprintf("_l%d%s", layer, direction)
			take("weight_ih"+suffix, in)
			take("weight_hh"+suffix, 4)
			if m.bias {
				take("bias_ih"+suffix, 1)
				take("bias_hh"+suffix, 1)
			}
		}
	}
	return c
}
