package llama

import (
	"math"
	"slices"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() {
	register("gemma4_text", newGemma4)
	registerBesideVision("gemma4", true, "gemma4_text")
	register("gemma4_unified_text", newGemma4Unified)
	registerBesideVision("gemma4_unified", true, "gemma4_unified_text")
}

// gemma4 has Gemma 3's blocks, and normalises its values too. The layers that see everything have wider heads, of which
// only a part turns. The small models give each layer an embedding of its own, and their upper layers reuse the keys
// and values of lower ones. The large ones project keys and values with one matrix, and may have experts too.
type gemma4 struct{ gemma4Config }

func newGemma4() *gemma4 { return &gemma4{newGemma4Config()} }

// newGemma4Unified is for the models that see images without an encoder. Their text half differs only in its defaults.
func newGemma4Unified() *gemma4 {
	f := newGemma4()
	f.Context, f.Window, f.InputWidth = 262144, new(1024), 0
	return f
}

func (f *gemma4) loadEnds(body, head nn.Params) decoder.Model {
	m := f.gemma2.loadEnds(body, head)
	m.StatelessBlocks = f.SharingLayers
	if f.InputWidth > 0 {
		m.BlockInputs = f.loadPerLayerInputs(body)
	}
	return m
}

func (f *gemma4) loadBlock(p nn.Params, l layer) *decoder.Block {
	width := f.Intermediate
	if f.DoubleWideMLP && f.shares(l) {
		width *= 2
	}
	b := f.sandwichBlock(p, f.loadAttention(p.Sub("self_attn"), l), f.loadGatedMLP(p.Sub("mlp"), width))
	if f.Sparse {
		after := f.loadNorm(p.Sub("post_feedforward_layernorm_1"), f.Hidden)
		dense, sparse := nn.Sequential{b.BeforeFeedForward, b.FeedForward, after}, f.loadExperts(p)
		b.BeforeFeedForward = nil
		b.FeedForward = nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return dense.Forward(x).Add(sparse(x)) })
	}
	if f.InputWidth > 0 {
		b.Input = f.loadInputBranch(p)
	}
	if p.Has("layer_scalar") {
		scalar := p.Get("layer_scalar", 1).To(tensor.F32)
		b.After = nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(scalar) })
	}
	return b
}

func (f *gemma4) shares(l layer) bool { return l.index >= f.Layers-f.SharingLayers }

func (f *gemma4) loadAttention(p nn.Params, l layer) *nn.SelfAttention {
	headDim := f.heads[l.kind].dim
	queries, keys := f.Heads*headDim, f.heads[l.kind].kvHeads*headDim
	project := func(name string, in, out int) *nn.Linear {
		linear := nn.LoadLinear(p.Sub(name), in, out)
		if !f.AttentionBias {
			dropBiases(linear)
		}
		return linear
	}
	a := &nn.SelfAttention{
		Query:     project("q_proj", f.Hidden, queries),
		QueryNorm: f.loadNorm(p.Sub("q_norm"), headDim),
		Output:    project("o_proj", queries, f.Hidden),
		HeadDim:   headDim, Scale: 1, Causal: true, Window: l.window, RoPE: l.rope,
		BidirectionalSpans: f.Bidirectional == "vision" && l.kind == slidingAttention,
	}
	if f.shares(l) { // with the last layer of its type that has keys
		for i, kind := range slices.Backward(f.LayerTypes[:f.Layers-f.SharingLayers]) {
			if kind == l.kind {
				a.KeysOf = l.below[i].Mixer.(*nn.SelfAttention)
				return a
			}
		}
	}
	a.Key = project("k_proj", f.Hidden, keys)
	if a.Value = a.Key; !f.KeysAreValues || l.kind == slidingAttention {
		a.Value = project("v_proj", f.Hidden, keys)
	}
	a.KeyNorm, a.ValueNorm = f.loadNorm(p.Sub("k_norm"), headDim), &nn.RMSNorm{Eps: f.Epsilon}
	return a
}

// loadExperts loads the sparse half of the feed-forward. The router has a norm of its own, and a scale for each expert.
func (f *gemma4) loadExperts(p nn.Params) nn.Func {
	gain := p.Get("router.scale", f.Hidden).To(tensor.F32).MulScalar(1 / math.Sqrt(float64(f.Hidden)))
	router := nn.Sequential{
		&nn.RMSNorm{Weight: gain, Eps: f.Epsilon}, nn.LoadLinear(p.Sub("router.proj"), f.Hidden, f.Experts),
	}
	scales := p.Get("router.per_expert_scale", f.Experts).To(tensor.F32).Unsqueeze(1)
	before := f.loadNorm(p.Sub("pre_feedforward_layernorm_2"), f.Hidden)
	gating := tensor.Gating{Activation: f.activation}
	experts := nn.LoadExperts(p.Sub("experts"), f.Experts, f.Hidden, f.ExpertWidth, gating)
	after := f.loadNorm(p.Sub("post_feedforward_layernorm_2"), f.Hidden)
	return func(x *tensor.Tensor) *tensor.Tensor {
		weights, ids := tensor.Route(router.Forward(x), f.TopK, true)
		weights = weights.Mul(tensor.Embedding(ids, scales).Reshape(ids.Shape()...))
		return after.Forward(tensor.MixExperts(before.Forward(x), weights, ids, experts))
	}
}

// loadPerLayerInputs loads what each layer is told of a token: a row of a table, joined with a projection of its
// embedding. A span's tokens take the row of the padding token.
func (f *gemma4) loadPerLayerInputs(p nn.Params) decoder.BlockInputs {
	all := f.Layers * f.InputWidth
	table := nn.LoadMappedEmbedding(p.Sub("embed_tokens_per_layer"), f.InputVocab, all)
	projection := nn.LoadLinear(p.Sub("per_layer_model_projection"), f.Hidden, all)
	norm := f.loadNorm(p.Sub("per_layer_projection_norm"), f.InputWidth)
	return func(ids, x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
		ids = tensor.FromSlice(x, decoder.MaskSpans(ids, step, f.PadID))
		rows := table.Forward(ids).MulScalar(math.Sqrt(float64(f.InputWidth)))
		projected := projection.Forward(x).MulScalar(1 / math.Sqrt(float64(f.Hidden)))
		projected = norm.Forward(projected.Reshape(x.Dim(0), f.Layers, f.InputWidth))
		return rows.Add(projected.Reshape(x.Dim(0), all)).MulScalar(1 / math.Sqrt2)
	}
}

// loadInputBranch loads the branch in which the stream gates a layer's input.
func (f *gemma4) loadInputBranch(p nn.Params) func(x, input *tensor.Tensor) *tensor.Tensor {
	gate := tensor.Projection(*nn.LoadLinear(p.Sub("per_layer_input_gate"), f.Hidden, f.InputWidth))
	up := nn.LoadLinear(p.Sub("per_layer_projection"), f.InputWidth, f.Hidden)
	norm := f.loadNorm(p.Sub("post_per_layer_input_norm"), f.Hidden)
	return func(x, input *tensor.Tensor) *tensor.Tensor {
		return norm.Forward(up.Forward(tensor.Linears(x, f.activation, gate)[0].Mul(input)))
	}
}
