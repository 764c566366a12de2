package llama

import (
	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() {
	register("llama", newLlama)
	registerBesideVision("idefics3", false, "llama")
	registerBesideVision("smolvlm", false, "llama")
}

// llama is a pre-norm transformer with RMSNorm, rotary positions, grouped-query attention and a gated MLP.
type llama struct {
	configFile
	activation tensor.Activation
}

func newLlama() *llama {
	return &llama{configFile: configFile{
		Vocab: 32000, Hidden: 4096, Intermediate: 11008, Layers: 32, Heads: 32, Context: 2048,
		Epsilon: 1e-6, Activation: "silu", Theta: 10000, RotaryFraction: 1,
	}}
}

func (f *llama) prepare() (err error) {
	f.activation, err = settings.Activation("hidden_act", f.Activation)
	return err
}

func (f *llama) slides(int) bool { return false }

func (f *llama) rope(layerType string) (*rotary.Settings, error) {
	return f.gatherRoPE(layerType, f.Theta, f.RoPEParameters, f.RoPEScaling)
}

func (f *llama) loadEnds(body, head nn.Params) (m decoder.Model) {
	m.Embedding, m.Head = nn.LoadEmbeddingAndHead(body.Sub("embed_tokens"), head, f.Vocab, f.Hidden, f.Tied)
	m.Norm = nn.LoadRMSNorm(body.Sub("norm"), f.Hidden, f.Epsilon)
	return m
}

func (f *llama) loadBlock(p nn.Params, l layer) *decoder.Block {
	return f.preNormBlock(p, f.loadAttention(p.Sub("self_attn"), l), f.loadMLP(p.Sub("mlp")))
}

// preNormBlock normalises the input of each branch.
func (f *llama) preNormBlock(p nn.Params, mixer decoder.Mixer, feedForward nn.Layer) *decoder.Block {
	return &decoder.Block{
		BeforeMixer:       nn.LoadRMSNorm(p.Sub("input_layernorm"), f.Hidden, f.Epsilon),
		Mixer:             mixer,
		BeforeFeedForward: nn.LoadRMSNorm(p.Sub("post_attention_layernorm"), f.Hidden, f.Epsilon),
		FeedForward:       feedForward,
	}
}

func (f *llama) loadAttention(p nn.Params, l layer) *nn.SelfAttention {
	headDim := *f.HeadDim
	queries, keys := f.Heads*headDim, *f.KVHeads*headDim
	qkv := loadProjections(p, f.Hidden, "qkv_proj", []part{{"q_proj", queries}, {"k_proj", keys}, {"v_proj", keys}})
	attention := &nn.SelfAttention{
		Query:   qkv[0],
		Key:     qkv[1],
		Value:   qkv[2],
		Output:  nn.LoadLinear(p.Sub("o_proj"), queries, f.Hidden),
		HeadDim: headDim,
		Causal:  true,
		Window:  l.window,
		RoPE:    l.rope,
	}
	if !f.AttentionBias {
		dropBiases(attention.Query, attention.Key, attention.Value, attention.Output)
	}
	return attention
}

func (f *llama) loadMLP(p nn.Params) *nn.GatedMLP { return f.loadGatedMLP(p, f.Intermediate) }

func (f *llama) loadGatedMLP(p nn.Params, width int) *nn.GatedMLP {
	parts := []part{{"gate_proj", width}, {"up_proj", width}}
	gateUp := loadProjections(p, f.Hidden, "gate_up_proj", parts)
	mlp := &nn.GatedMLP{
		Gate:       gateUp[0],
		Up:         gateUp[1],
		Down:       nn.LoadLinear(p.Sub("down_proj"), width, f.Hidden),
		Activation: f.activation,
	}
	if !f.MLPBias {
		dropBiases(mlp.Gate, mlp.Up, mlp.Down)
	}
	return mlp
}
