package nn

import "github.com/wick/wick/tensor"

// MixtureOfExperts is a feed-forward that sends each token through the few experts that a router scores highest.
// For another way of choosing or weighing them, call [tensor.MixExperts] yourself.
type MixtureOfExperts struct {
	Router    Layer // gives a logit for each expert
	TopK      int   // how many experts a token takes
	Normalize bool  // their weights add up to 1; otherwise they are their shares of the softmax over all experts
	Experts   *tensor.Experts
	Shared    Layer // an expert that every token takes besides, or nil
}

// Forward maps [..., in] to [..., out].
func (m *MixtureOfExperts) Forward(x *tensor.Tensor) *tensor.Tensor {
	if m.Router == nil {
		fail("MixtureOfExperts", "the router is nil")
	}
	weights, ids := tensor.Route(m.Router.Forward(x), m.TopK, m.Normalize)
	y := tensor.MixExperts(x, weights, ids, m.Experts)
	if m.Shared != nil {
		y = y.Add(m.Shared.Forward(x))
	}
	return y
}

// LoadExperts loads count experts, each of which maps hidden features through width back to hidden. It uses their
// weights where they lie, in whichever of these forms the checkpoint has:
//
//   - matrices for each expert N: "N.gate_proj", "N.up_proj" and "N.down_proj", or "N.w1", "N.w3" and "N.w2";
//   - stacks, [count, out, in]: "gate_proj", "up_proj" and "down_proj";
//   - stacks in which an expert's gate rows come before its up rows: "gate_up_proj" and "down_proj", or
//     "input_linear" and "output_linear".
//
// Each is a module with a "weight" and perhaps a "bias". A stack may also be a bare parameter.
func LoadExperts(p Params, count, hidden, width int, g tensor.Gating) *tensor.Experts {
	var experts []tensor.Expert
	if p.Has("0") {
		experts = loadEachExpert(p, count, hidden, width)
	} else {
		experts = loadStackedExperts(p, count, hidden, width)
	}
	if len(p.problems) > 0 { // Load will fail, and placeholders would take memory here.
		return nil
	}
	return tensor.NewExperts(experts, g)
}

func loadEachExpert(p Params, count, hidden, width int) (experts []tensor.Expert) {
	gate, up, down := "gate_proj", "up_proj", "down_proj"
	if p.Has("0.w1") {
		gate, up, down = "w1", "w3", "w2"
	}
	for i := range count {
		experts = append(experts, tensor.Expert{
			Gate: LoadLinear(p.Index(i).Sub(gate), hidden, width).projection(),
			Up:   LoadLinear(p.Index(i).Sub(up), hidden, width).projection(),
			Down: LoadLinear(p.Index(i).Sub(down), width, hidden).projection(),
		})
	}
	return experts
}

func loadStackedExperts(p Params, count, hidden, width int) (experts []tensor.Expert) {
	gateUpName, downName := "gate_up_proj", "down_proj"
	if p.Has("input_linear") {
		gateUpName, downName = "input_linear", "output_linear"
	}
	var gate, up stack
	if p.Has("gate_proj") {
		gate, up = loadStack(p, "gate_proj", count, hidden, width), loadStack(p, "up_proj", count, hidden, width)
	} else {
		gate = loadStack(p, gateUpName, count, hidden, 2*width)
		up = stack{gate.Projection, width}
	}
	down := loadStack(p, downName, count, width, hidden)
	if len(p.problems) > 0 {
		return nil
	}
	for i := range count {
		experts = append(experts, tensor.Expert{Gate: gate.at(i, width), Up: up.at(i, width), Down: down.at(i, hidden)})
	}
	return experts
}

// A stack holds one projection of every expert, from some row of each matrix on.
type stack struct {
	tensor.Projection
	firstRow int
}

func loadStack(p Params, name string, count, in, out int) (s stack) {
	if p.Has(name + ".weight") {
		s.Weight = p.Get(name+".weight", count, out, in)
	} else {
		s.Weight = p.Get(name, count, out, in)
	}
	if p.Has(name + ".bias") {
		s.Bias = p.Get(name+".bias", count, out).To(tensor.F32)
	}
	return s
}

func (s stack) at(expert, rows int) tensor.Projection {
	p := tensor.Projection{Weight: s.Weight.Select(0, expert).Narrow(0, s.firstRow, rows)}
	if s.Bias != nil {
		p.Bias = s.Bias.Select(0, expert).Narrow(0, s.firstRow, rows)
	}
	return p
}
