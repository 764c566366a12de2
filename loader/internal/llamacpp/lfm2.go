package llamacpp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

const convLayer = "conv"

var lfm2Weights = layout{
	top: modules{
		"token_embd":      {"model.embed_tokens", roleEmbedding},
		"token_embd_norm": {"model.embedding_norm", roleNorm}, // after the last block, despite both names
		"output":          {"lm_head", roleHead},
	},
	layers: "model.layers.",
	layer: modules{
		"attn_norm":          {"operator_norm", roleNorm},
		"attn_q":             {"self_attn.q_proj", roleProjection},
		"attn_k":             {"self_attn.k_proj", roleProjection},
		"attn_v":             {"self_attn.v_proj", roleValue},
		"attn_q_norm":        {"self_attn.q_layernorm", roleNorm},
		"attn_k_norm":        {"self_attn.k_layernorm", roleNorm},
		"attn_output":        {"self_attn.out_proj", roleProjection},
		"shortconv.in_proj":  {"conv.in_proj", roleProjection},
		"shortconv.conv":     {"conv.conv", roleOther},
		"shortconv.out_proj": {"conv.out_proj", roleProjection},
		"ffn_norm":           {"ffn_norm", roleNorm},
		"ffn_gate":           {"feed_forward.w1", roleProjection},
		"ffn_up":             {"feed_forward.w3", roleProjection},
		"ffn_down":           {"feed_forward.w2", roleDown},
	},
}

// A layer without key heads is a convolution.
func init() {
	register(&architecture{
		name: "lfm2", modelType: "lfm2", class: "Lfm2ForCausalLM", weights: lfm2Weights,
		obeys: []string{"attention.head_count_kv"}, relayout: relayoutLFM2, read: readLFM2,
		sources: map[string]source{"lfm2": lfm2Defaults}, write: writeLFM2,
	})
}

func relayoutLFM2(name string, a array.Array, _ int, toGGUF bool) (array.Array, error) {
	if strings.HasSuffix(name, "shortconv.conv.weight") {
		return relayoutKernel(a, toGGUF), nil
	}
	return a, nil
}

func readLFM2(m *Model, config object, f *gguf.Fields, s shape) error {
	err := m.readDecoder(config, f, s)
	if f.Int(windowKey, 0) > 0 {
		f.Refuse(windowKey, "a sliding window in LFM2")
	}
	var types []string
	for _, heads := range layerSizes(f, "attention.head_count_kv", s.Layers) {
		if heads == 0 {
			types = append(types, convLayer)
		} else {
			types = append(types, fullLayer)
		}
	}
	maps.Copy(config, object{
		"layer_types": types, "norm_eps": config["rms_norm_eps"], "block_auto_adjust_ff_dim": false,
		"conv_L_cache": f.Size("shortconv.l_cache"), "conv_bias": true, // In GGUF a bias counts by being there.
	})
	return err
}

func lfm2Defaults(fields rawObject) (settings, error) {
	fields["rms_norm_eps"], fields["hidden_act"] = fields["norm_eps"], nil
	if tied := fields["tie_embedding"]; tied != nil {
		fields["tie_word_embeddings"] = tied
	}
	c := decoderDefaults(shape{Hidden: 2560, Intermediate: 12288, Layers: 32, Heads: 32, KVHeads: 8, Context: 128000})
	c.Epsilon, c.Theta, c.Tied = 1e-5, 1e6, true
	return c, nil
}

func writeLFM2(e *exporter) error {
	own := struct {
		AttentionLayers []int `json:"full_attn_idxs"`
		Kernel          int   `json:"conv_L_cache"`
		ConvBias        bool  `json:"conv_bias"`
	}{Kernel: 3}
	err, c := e.decode(&own), &e.config
	switch {
	case err != nil:
		return err
	case own.ConvBias:
		return cannotExpress("conv_bias")
	case c.Heads*c.HeadDim != c.Hidden:
		return cannotExpress(fmt.Sprintf("head_dim %d", c.HeadDim))
	}
	maps.DeleteFunc(e.Arrays, func(name string, _ array.Array) bool { return strings.HasSuffix(name, ".bias") })

	var isConv []bool
	if c.LayerTypes != nil {
		isConv, err = c.recurrentLayers(convLayer)
	}
	heads := make([]int, c.Layers)
	for i := range heads {
		listed := own.AttentionLayers == nil || slices.Contains(own.AttentionLayers, i)
		if isConv == nil && listed || isConv != nil && !isConv[i] {
			heads[i] = c.KVHeads
		}
	}
	e.set("attention.head_count_kv", heads)
	e.set("shortconv.l_cache", own.Kernel)
	e.set("feed_forward_length", e.height("blk.0.ffn_up.weight")) // The config has only what it is worked out from.
	return cmp.Or(err, e.writeDecoder(0))
}
