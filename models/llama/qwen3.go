package llama

import (
	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/nn"
)

func init() { register("qwen3", newQwen3) }

// qwen3 is Qwen2 without the biases, and with a norm on each head's queries and keys.
type qwen3 struct{ qwen2 }

func newQwen3() *qwen3 {
	f := &qwen3{*newQwen2()}
	f.HeadDim = new(128)
	return f
}

func (f *qwen3) prepare() error { return f.llama.prepare() } // which leaves attention_bias as it is stated

func (f *qwen3) loadBlock(p nn.Params, l layer) *decoder.Block {
	return f.preNormBlock(p, f.loadAttention(p.Sub("self_attn"), l), f.loadMLP(p.Sub("mlp")))
}

func (f *qwen3) loadAttention(p nn.Params, l layer) *nn.SelfAttention {
	attention := f.llama.loadAttention(p, l)
	attention.QueryNorm = nn.LoadRMSNorm(p.Sub("q_norm"), *f.HeadDim, f.Epsilon)
	attention.KeyNorm = nn.LoadRMSNorm(p.Sub("k_norm"), *f.HeadDim, f.Epsilon)
	return attention
}
