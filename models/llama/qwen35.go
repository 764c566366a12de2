package llama

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() {
	register("qwen3_5_text", newQwen35)
	registerBesideVision("qwen3_5", false, "qwen3_5_text")
}

const (
	linearAttention = "linear_attention"
	maxDeltaKeyDim  = 256 // that tensor.DeltaRule takes
)

// qwen35 has three layers of Gated DeltaNet before each of attention. Its attention is Qwen3's with a gate on the
// output, and turns a quarter of each head, over three axes of positions.
type qwen35 struct {
	llama
	FullLayerEvery int    `json:"full_attention_interval"`
	KeyHeads       int    `json:"linear_num_key_heads"`
	KeyDim         int    `json:"linear_key_head_dim"`
	ValueHeads     int    `json:"linear_num_value_heads"`
	ValueDim       int    `json:"linear_value_head_dim"`
	Kernel         int    `json:"linear_conv_kernel_dim"`
	OutputGate     string `json:"output_gate_type"`
}

func newQwen35() *qwen35 {
	f := &qwen35{llama: *newLlama(), FullLayerEvery: 4, OutputGate: "swish"}
	f.Vocab, f.Intermediate, f.Context = 248320, 12288, 32768
	f.Heads, f.KVHeads, f.HeadDim, f.RotaryFraction = 16, new(4), new(256), 0.25
	f.KeyHeads, f.KeyDim, f.ValueHeads, f.ValueDim, f.Kernel = 16, 128, 32, 128, 4
	f.obeys = []string{"partial_rotary_factor", linearAttention}
	return f
}

func (f *qwen35) prepare() error {
	f.MLPBias = false // whatever the config says
	return cmp.Or(
		f.llama.prepare(),
		settings.Size("full_attention_interval", f.FullLayerEvery, settings.MaxLayers),
		f.interleave(linearAttention, func(layer int) bool { return (layer+1)%max(f.FullLayerEvery, 1) == 0 }),
		settings.Size("linear_num_value_heads", f.ValueHeads, settings.MaxHeads),
		settings.Size("linear_num_key_heads", f.KeyHeads, settings.MaxHeads),
		settings.Multiple("linear_num_value_heads", f.ValueHeads, "linear_num_key_heads", f.KeyHeads),
		settings.Size("linear_key_head_dim", f.KeyDim, maxDeltaKeyDim),
		settings.Size("linear_value_head_dim", f.ValueDim, settings.MaxHeads),
		settings.Size("linear_conv_kernel_dim", f.Kernel, maxKernel),
		settings.Refuse(fmt.Sprintf("output_gate_type %.40q", f.OutputGate), f.OutputGate != "swish" && f.OutputGate != "silu"),
	)
}

func (f *qwen35) rope(layerType string) (*rotary.Settings, error) {
	r, err := f.llama.rope(layerType)
	if err != nil {
		return nil, err
	}
	if r.Interleaved = true; r.Sections == nil {
		r.Sections = []int{11, 11, 10}
	}
	if len(r.Sections) < 3 || slices.Min(r.Sections) < 0 {
		return nil, fmt.Errorf("mrope_section is %v, and must count the pairs of each of three axes", r.Sections)
	}
	return r, nil
}

func (f *qwen35) loadEnds(body, head nn.Params) decoder.Model {
	m := f.llama.loadEnds(body, head)
	m.Norm = f.loadCentredNorm(body.Sub("norm"), f.Hidden)
	return m
}

func (f *qwen35) loadBlock(p nn.Params, l layer) *decoder.Block {
	return f.blockWith(p, l, f.loadMLP(p.Sub("mlp")))
}

func (f *qwen35) blockWith(p nn.Params, l layer, feedForward nn.Layer) *decoder.Block {
	block := &decoder.Block{
		BeforeMixer:       f.loadCentredNorm(p.Sub("input_layernorm"), f.Hidden),
		BeforeFeedForward: f.loadCentredNorm(p.Sub("post_attention_layernorm"), f.Hidden),
		FeedForward:       feedForward,
	}
	switch {
	case l.kind != linearAttention:
		block.Mixer = f.loadGatedAttention(p.Sub("self_attn"), l)
	case p.Has("linear_attn_tiled"): // from a GGUF file, whose value heads are in another order
		block.Mixer = f.loadDeltaNet(p.Sub("linear_attn_tiled"), true)
	default:
		block.Mixer = f.loadDeltaNet(p.Sub("linear_attn"), false)
	}
	return block
}

func (f *qwen35) loadGatedAttention(p nn.Params, l layer) *nn.SelfAttention {
	headDim := *f.HeadDim
	queries, keys := f.Heads*headDim, *f.KVHeads*headDim
	attention := &nn.SelfAttention{
		Query:     nn.LoadLinear(p.Sub("q_proj"), f.Hidden, 2*queries),
		Key:       nn.LoadLinear(p.Sub("k_proj"), f.Hidden, keys),
		Value:     nn.LoadLinear(p.Sub("v_proj"), f.Hidden, keys),
		Output:    nn.LoadLinear(p.Sub("o_proj"), queries, f.Hidden),
		QueryNorm: f.loadCentredNorm(p.Sub("q_norm"), headDim),
		KeyNorm:   f.loadCentredNorm(p.Sub("k_norm"), headDim),
		HeadDim:   headDim,
		Causal:    true,
		Gated:     true,
		RoPE:      l.rope,
	}
	if !f.AttentionBias {
		dropBiases(attention.Query, attention.Key, attention.Value, attention.Output)
	}
	return attention
}

func (f *qwen35) loadDeltaNet(p nn.Params, tiled bool) *nn.GatedDeltaNet {
	values := f.ValueHeads * f.ValueDim
	qkv := 2*f.KeyHeads*f.KeyDim + values
	net := &nn.GatedDeltaNet{
		QKV:    nn.LoadLinear(p.Sub("in_proj_qkv"), f.Hidden, qkv),
		Gate:   nn.LoadLinear(p.Sub("in_proj_z"), f.Hidden, values),
		Step:   nn.LoadLinear(p.Sub("in_proj_a"), f.Hidden, f.ValueHeads),
		Beta:   nn.LoadLinear(p.Sub("in_proj_b"), f.Hidden, f.ValueHeads),
		Conv:   nn.LoadShortConv(p.Sub("conv1d"), qkv, f.Kernel, f.activation),
		Output: nn.LoadLinear(p.Sub("out_proj"), values, f.Hidden),
		Rule: tensor.DeltaRule{
			KeyHeads: f.KeyHeads, KeyDim: f.KeyDim, ValueHeads: f.ValueHeads, ValueDim: f.ValueDim, Tiled: tiled,
			DecayRate: p.Get("A_log", f.ValueHeads).To(tensor.F32).Exp(),
			StepBias:  p.Get("dt_bias", f.ValueHeads).To(tensor.F32),
			Norm:      p.Get("norm.weight", f.ValueDim).To(tensor.F32),
			Eps:       f.Epsilon,
		},
	}
	dropBiases(net.QKV, net.Gate, net.Step, net.Beta, net.Output)
	net.Conv.Conv.Bias = nil
	return net
}

// loadCentredNorm loads an RMSNorm whose gain is stored less one.
func (f *llama) loadCentredNorm(p nn.Params, size int) *nn.RMSNorm {
	norm := nn.LoadRMSNorm(p, size, f.Epsilon)
	norm.Weight = norm.Weight.AddScalar(1)
	return norm
}
