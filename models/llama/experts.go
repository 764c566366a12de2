package llama

import (
	"cmp"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// This file holds what the families with a mixture of experts share.

// checkExperts checks how many experts a layer has, under the family's key, and how many of them a token takes.
func checkExperts(countKey string, count, topK int) error {
	return cmp.Or(settings.Size(countKey, count, settings.MaxExperts), settings.Size("num_experts_per_tok", topK, count))
}

// loadMixture loads the feed-forward of a block: count experts of the given width, of which a token takes topK, with
// weights that add up to 1.
func (f *llama) loadMixture(block nn.Params, count, topK, width int) *nn.MixtureOfExperts {
	router, experts := locateExperts(block)
	return &nn.MixtureOfExperts{
		Router:    nn.LoadLinear(router, f.Hidden, count),
		TopK:      topK,
		Normalize: true,
		Experts:   nn.LoadExperts(experts, count, f.Hidden, width, tensor.Gating{Activation: f.activation}),
	}
}

// locateExperts finds them under the names of any family, in transformers 4 or 5.
func locateExperts(block nn.Params) (router, experts nn.Params) {
	p := block.Sub("mlp")
	if block.Has("block_sparse_moe") {
		p = block.Sub("block_sparse_moe")
	}
	switch {
	case p.Has("router.layer"):
		return p.Sub("router.layer"), p
	case p.Has("router"):
		return p.Sub("router"), p.Sub("experts")
	}
	return p.Sub("gate"), p.Sub("experts")
}
