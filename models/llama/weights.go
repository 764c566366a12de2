package llama

import "github.com/wick/wick/nn"

// This file holds the ways in which checkpoints differ in storing the same model.

// locate finds the stack of layers and the output head.
func locate(p nn.Params) (body, head nn.Params) {
	if p.Has("language_model") { // beside a vision tower
		p = p.Sub("language_model")
	}
	switch head = p.Sub("lm_head"); {
	case p.Has("model.language_model"):
		return p.Sub("model.language_model"), head
	case p.Has("model.text_model"):
		return p.Sub("model.text_model"), head
	case p.Has("layers"): // saved without its head
		return p, head
	}
	return p.Sub("model"), head
}

func dropBiases(layers ...*nn.Linear) {
	for _, layer := range layers {
		layer.Bias = nil
	}
}

// A part is one of several projections of the same input.
type part struct {
	name string
	out  int
}

// loadProjections loads each part under its own name or, as Phi-3 stores them, from consecutive rows of one matrix.
func loadProjections(p nn.Params, in int, fusedName string, parts []part) []*nn.Linear {
	projections := make([]*nn.Linear, len(parts))
	if !p.Has(fusedName) {
		for i, part := range parts {
			projections[i] = nn.LoadLinear(p.Sub(part.name), in, part.out)
		}
		return projections
	}
	sizes, total := make([]int, len(parts)), 0
	for i, part := range parts {
		sizes[i] = part.out
		total += part.out
	}
	return nn.LoadLinear(p.Sub(fusedName), in, total).Split(sizes...)
}
