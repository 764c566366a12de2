package llama

import (
	"cmp"
	"fmt"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

func init() { register("smollm3", newSmolLM3) }

// smolLM3 is Llama in which every fourth layer has no positions.
type smolLM3 struct {
	llama
	Rotates     []int `json:"no_rope_layers"` // despite its name, 1 for a layer with RoPE
	NoRoPEEvery int   `json:"no_rope_layer_interval"`
	UseWindow   bool  `json:"use_sliding_window"`
}

func newSmolLM3() *smolLM3 {
	f := &smolLM3{llama: *newLlama(), NoRoPEEvery: 4}
	f.Vocab, f.Hidden, f.Layers, f.Heads, f.KVHeads = 128256, 2048, 36, 16, new(4)
	f.Context, f.Theta, f.Tied = 32768, 2e6, true
	return f
}

func (f *smolLM3) prepare() (err error) {
	if f.Rotates == nil {
		err = settings.Size("no_rope_layer_interval", f.NoRoPEEvery, settings.MaxContext)
	} else if len(f.Rotates) < f.Layers {
		err = fmt.Errorf("no_rope_layers names %d layers, but num_hidden_layers is %d", len(f.Rotates), f.Layers)
	}
	return cmp.Or(err, f.llama.prepare())
}

func (f *smolLM3) rotates(layer int) bool {
	if f.Rotates != nil {
		return f.Rotates[layer] != 0
	}
	return (layer+1)%f.NoRoPEEvery != 0
}

func (f *smolLM3) slides(layer int) bool { return f.UseWindow && f.Window != nil && !f.rotates(layer) }

func (f *smolLM3) loadBlock(p nn.Params, l layer) *decoder.Block {
	if !f.rotates(l.index) {
		l.rope = nil
	}
	return f.llama.loadBlock(p, l)
}
