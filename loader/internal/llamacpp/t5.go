package llamacpp

import (
	"cmp"
	"maps"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// llama.cpp has only T5's two feed-forwards, and this reach for its relative positions.
const (
	t5Plain, t5Gated = "relu", "gated-gelu"
	t5Reach          = 128

	t5Gate = "enc.blk.0.ffn_gate.weight"
)

func init() {
	encoder, decoder := t5Attention("attn", "0", "SelfAttention"), t5Attention("attn", "0", "SelfAttention")
	maps.Copy(encoder, t5FeedForward("1"))
	maps.Copy(decoder, t5Attention("cross_attn", "1", "EncDecAttention"))
	maps.Copy(decoder, t5FeedForward("2"))
	register(&architecture{
		name: "t5", modelType: "t5", class: "T5ForConditionalGeneration",
		weights: layout{
			top: modules{
				"token_embd":      {"shared", roleEmbedding},
				"enc.output_norm": {"encoder.final_layer_norm", roleNorm},
				"dec.output_norm": {"decoder.final_layer_norm", roleNorm},
				"output":          {"lm_head", roleHead},
			},
			stacks: []stack{{"enc.blk.", "encoder.block.", encoder}, {"dec.blk.", "decoder.block.", decoder}},
			synonyms: strings.NewReplacer(
				"encoder.embed_tokens.", "shared.", "decoder.embed_tokens.", "shared.", ".wi.", ".wi_1.",
			),
		},
		read: readT5, complete: nameUngated, write: writeT5,
		sources: map[string]source{
			"t5":  t5Defaults(shape{Intermediate: 2048, Layers: 6, Heads: 8}),
			"mt5": t5Defaults(shape{Intermediate: 1024, Layers: 8, Heads: 6}),
		},
	})
	roles := RolesOf("t5")
	for _, half := range []string{"encoder", "decoder"} {
		roles[half+".embed_tokens"], roles[half+".block.N.layer.N.DenseReluDense.wi"] = roleEmbedding, roleProjection
	}
	declaredRoles["mt5"] = roles
}

func t5Attention(prefix, sublayer, name string) modules {
	in := "layer." + sublayer + "." + name
	return modules{
		prefix + "_norm":  {"layer." + sublayer + ".layer_norm", roleNorm},
		prefix + "_q":     {in + ".q", roleProjection},
		prefix + "_k":     {in + ".k", roleProjection},
		prefix + "_v":     {in + ".v", roleValue},
		prefix + "_o":     {in + ".o", roleProjection},
		prefix + "_rel_b": {in + ".relative_attention_bias", roleTable},
	}
}

func t5FeedForward(sublayer string) modules {
	in := "layer." + sublayer
	return modules{
		"ffn_norm": {in + ".layer_norm", roleNorm},
		"ffn_gate": {in + ".DenseReluDense.wi_0", roleProjection},
		"ffn_up":   {in + ".DenseReluDense.wi_1", roleProjection},
		"ffn_down": {in + ".DenseReluDense.wo", roleDown},
	}
}

// nameUngated gives the first matrix of a feed-forward without a gate its own name.
func nameUngated(m *Model, weights array.Set) error {
	for name, a := range weights {
		if before, isUp := strings.CutSuffix(name, "wi_1.weight"); isUp && !m.has(t5Gate) {
			delete(weights, name)
			weights[before+"wi.weight"] = a
		}
	}
	return nil
}

// readT5 takes a model without gates for the first T5, which scales its head's input. llama.cpp leaves that out, and so
// has the same likeliest token but other probabilities.
func readT5(m *Model, config object, f *gguf.Fields, s shape) error {
	maps.Copy(config, object{
		"d_model": s.Hidden, "d_ff": s.Intermediate, "d_kv": s.HeadDim, "num_heads": s.Heads, "n_positions": s.Context,
		"num_layers": s.Layers, "num_decoder_layers": f.Int("decoder_block_count", s.Layers),
		"relative_attention_num_buckets": f.Size("attention.relative_buckets_count"),
		"layer_norm_epsilon":             f.Float("attention.layer_norm_rms_epsilon", 1e-6),
		"decoder_start_token_id":         f.Int("decoder_start_token_id", 0),
		"feed_forward_proj":              t5Plain, "scale_decoder_outputs": !m.has(t5Gate),
	})
	if m.has(t5Gate) {
		config["feed_forward_proj"] = t5Gated
	}
	return nil
}

func t5Defaults(sizes shape) source {
	sizes.Hidden, sizes.HeadDim, sizes.Context = 512, 64, 512
	return func(fields rawObject) (settings, error) {
		for name, own := range map[string]string{ // It knows most of these by the usual names too, which rule.
			"hidden_size": "d_model", "num_hidden_layers": "num_layers", "num_attention_heads": "num_heads",
			"head_dim": "d_kv", "intermediate_size": "d_ff", "max_position_embeddings": "n_positions",
			"rms_norm_eps": "layer_norm_epsilon",
		} {
			if fields[name] == nil {
				fields[name] = fields[own]
			}
		}
		return settings{shape: sizes, Epsilon: 1e-6, Tied: true}, nil
	}
}

func writeT5(e *exporter) error {
	gated, usual, activation := e.has(t5Gate), t5Plain, "relu"
	if gated {
		usual, activation = t5Gated, "gelu_new"
	}
	c := struct {
		DecoderLayers int    `json:"num_decoder_layers"`
		Buckets       int    `json:"relative_attention_num_buckets"`
		Reach         int    `json:"relative_attention_max_distance"`
		Start         int    `json:"decoder_start_token_id"`
		FeedForward   string `json:"feed_forward_proj"`
		Activation    string `json:"dense_act_fn"`
		Scaled        bool   `json:"scale_decoder_outputs"`
	}{DecoderLayers: e.config.Layers, Buckets: 32, Reach: t5Reach, FeedForward: usual, Scaled: e.config.Tied}
	switch err := e.decode(&c); {
	case err != nil:
		return err
	case c.Reach != t5Reach:
		return cannotExpress("relative_attention_max_distance")
	case c.FeedForward != usual || cmp.Or(c.Activation, activation) != activation:
		return cannotExpress("the activation " + cmp.Or(c.Activation, c.FeedForward))
	}
	if scaled := c.Scaled && e.config.ModelType == "t5"; scaled == gated {
		e.keep("config.json", object{"scale_decoder_outputs": scaled})
	}
	e.set("decoder_block_count", c.DecoderLayers)
	e.set("decoder_start_token_id", c.Start)
	e.set("attention.relative_buckets_count", c.Buckets)
	e.set("attention.layer_norm_epsilon", e.config.Epsilon)
	e.set("attention.layer_norm_rms_epsilon", e.config.Epsilon)
	return nil
}
