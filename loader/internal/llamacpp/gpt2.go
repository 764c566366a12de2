package llamacpp

import (
	"maps"
	"regexp"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

func init() {
	register(&architecture{
		name: "gpt2", modelType: "gpt2", class: "GPT2LMHeadModel",
		weights: layout{
			top: modules{
				"token_embd":    {"transformer.wte", roleEmbedding},
				"position_embd": {"transformer.wpe", roleTable},
				"output_norm":   {"transformer.ln_f", roleNorm},
				"output":        {"lm_head", roleHead},
			},
			layers: "transformer.h.",
			layer: modules{
				"attn_norm":   {"ln_1", roleNorm},
				"attn_qkv":    {"attn.c_attn", roleValue},
				"attn_output": {"attn.c_proj", roleProjection},
				"ffn_norm":    {"ln_2", roleNorm},
				"ffn_up":      {"mlp.c_fc", roleProjection},
				"ffn_down":    {"mlp.c_proj", roleDown},
			},
		},
		read: readGPT2, sources: map[string]source{"gpt2": gpt2Defaults}, write: writeGPT2,
	})
}

func readGPT2(_ *Model, config object, f *gguf.Fields, s shape) error {
	maps.Copy(config, object{
		"n_embd": s.Hidden, "n_inner": s.Intermediate, "n_layer": s.Layers, "n_head": s.Heads, "n_positions": s.Context,
		"layer_norm_epsilon": f.Float("attention.layer_norm_epsilon", 1e-5),
	})
	return nil
}

func gpt2Defaults(fields rawObject) (settings, error) {
	fields["intermediate_size"], fields["hidden_act"] = fields["n_inner"], fields["activation_function"]
	fields["rms_norm_eps"] = fields["layer_norm_epsilon"]
	for name, own := range map[string]string{ // It knows these by the usual names too, which rule.
		"hidden_size": "n_embd", "num_hidden_layers": "n_layer", "num_attention_heads": "n_head",
		"max_position_embeddings": "n_positions",
	} {
		if fields[name] == nil {
			fields[name] = fields[own]
		}
	}
	sizes := shape{Hidden: 768, Layers: 12, Heads: 12, Context: 1024}
	return settings{shape: sizes, Epsilon: 1e-5, Activation: "gelu_new", Tied: true}, nil
}

func writeGPT2(e *exporter) error {
	e.set("attention.layer_norm_epsilon", e.config.Epsilon)
	e.set("attention.causal", true)
	return nil
}

// GPT-2's Conv1D modules keep their matrices as [in, out]. Blocks must run along the input, so a quantised one is
// served transposed, under another name.
var conv1D = regexp.MustCompile(`(^|\.)h\.\d+\.(attn|mlp)\.c_(attn|proj|fc)\.weight$`)

const transposedSuffix = "_t"

// TransposeConv1D replaces each of GPT-2's matrices NAME.weight by NAME.weight_t, which is [out, in].
func TransposeConv1D(arrays array.Set) {
	for name, a := range arrays {
		if conv1D.MatchString(name) && a.IsMatrix() {
			delete(arrays, name)
			arrays[name+transposedSuffix] = a.Transpose()
		}
	}
}
