package llamacpp

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	"github.com/wick/wick/loader/internal/gguf"
)

// shape holds the sizes that all architectures state, under the names that most give them in config.json.
type shape struct {
	Hidden       int `json:"hidden_size"`
	Intermediate int `json:"intermediate_size"`
	Layers       int `json:"num_hidden_layers"`
	Heads        int `json:"num_attention_heads"`
	KVHeads      int `json:"num_key_value_heads"`
	HeadDim      int `json:"head_dim"`
	Context      int `json:"max_position_embeddings"`
}

// maxLayers keeps a damaged file from making us list the types of billions of layers.
const maxLayers = 4096

func readShape(f *gguf.Fields) shape {
	s := shape{
		Hidden: f.Size("embedding_length"), Intermediate: f.Size("feed_forward_length"), Layers: f.Size("block_count"),
		Heads: f.Size("attention.head_count"), Context: f.Size("context_length"),
	}
	s.KVHeads = f.Int("attention.head_count_kv", s.Heads)
	s.HeadDim = f.Int("attention.key_length", s.Hidden/s.Heads)
	if s.HeadDim <= 0 || f.Int("attention.value_length", s.HeadDim) != s.HeadDim {
		f.Fail("attention.key_length", "must be positive and equal to the value length")
	}
	if s.Layers > maxLayers {
		f.Fail("block_count", fmt.Sprint("is more than ", maxLayers))
	}
	return s
}

// config returns what config.json would hold.
func (m *Model) config() (object, error) {
	arch, f, err := m.architecture()
	if err != nil {
		return nil, err
	}
	s := readShape(f)
	for _, key := range []string{"expert_count", "attention.max_alibi_bias", "attention.clamp_kqv", "attention.scale"} {
		if f.Float(key, 0) != 0 {
			f.Fail(key, "changes the model in a way that is not supported")
		}
	}
	embedding := m.Arrays[embeddingName]
	if !embedding.IsMatrix() {
		return nil, fmt.Errorf("the file has no matrix %s, so it holds no whole model", embeddingName)
	}
	if f.Err != nil {
		return nil, f.Err
	}
	config := object{
		"model_type": arch.modelType, "architectures": []string{arch.class},
		"vocab_size": embedding.Shape[0], "tie_word_embeddings": !m.has(headName),
	}
	tokens := m.fields(tokenizerPrefix)
	for role, key := range map[string]string{"bos": "bos", "eos": "eos", "pad": "padding"} {
		config[role+"_token_id"] = nil // leaving it out would mean the architecture's default
		if tokens.Has(key + "_token_id") {
			config[role+"_token_id"] = tokens.Int(key+"_token_id", 0)
		}
	}
	if arch.name == "gpt2" {
		maps.Copy(config, object{
			"n_embd": s.Hidden, "n_inner": s.Intermediate, "n_layer": s.Layers, "n_head": s.Heads, "n_positions": s.Context,
			"layer_norm_epsilon": f.Float("attention.layer_norm_epsilon", 1e-5),
		})
		return config, cmp.Or(f.Err, tokens.Err)
	}
	maps.Copy(config, object{
		"hidden_size": s.Hidden, "intermediate_size": s.Intermediate, "num_hidden_layers": s.Layers,
		"num_attention_heads": s.Heads, "max_position_embeddings": s.Context,
	})
	if arch.name == "bert" {
		m.addBERTConfig(config, f)
	} else {
		err = m.addDecoderConfig(config, arch, f, s)
	}
	return config, cmp.Or(err, f.Err, tokens.Err)
}

func (m *Model) addBERTConfig(config object, f *gguf.Fields) {
	height := func(name string) int {
		if a := m.Arrays[name]; a.IsMatrix() {
			return a.Shape[0]
		}
		return 1
	}
	config["layer_norm_eps"] = f.Float("attention.layer_norm_epsilon", 1e-12)
	config["type_vocab_size"] = height("token_types.weight")
	if m.has("cls.output.weight") {
		labels, named := object{}, gguf.Get(f, "classifier.output_labels", []string(nil))
		for i := range height("cls.output.weight") {
			labels[strconv.Itoa(i)] = fmt.Sprint("LABEL_", i)
			if i < len(named) {
				labels[strconv.Itoa(i)] = named[i]
			}
		}
		config["architectures"], config["id2label"] = []string{"BertForSequenceClassification"}, labels
	}
}

const (
	windowKey    = "attention.sliding_window"
	patternKey   = "attention.sliding_window_pattern"
	slidingLayer = "sliding_attention"
	fullLayer    = "full_attention"
)

func (m *Model) addDecoderConfig(config object, arch *architecture, f *gguf.Fields, s shape) error {
	if !f.Has("attention.layer_norm_rms_epsilon") {
		f.Fail("attention.layer_norm_rms_epsilon", "is missing")
	}
	rope, err := m.readRoPE(f, s)
	maps.Copy(config, object{
		"num_key_value_heads": s.KVHeads, "head_dim": s.HeadDim, "rope_parameters": rope, "sliding_window": nil,
		"rms_norm_eps": f.Float("attention.layer_norm_rms_epsilon", 0),
	})
	if arch.name != "qwen2" && arch.name != "phi3" { // those two fix which projections have biases
		config["attention_bias"] = m.has("blk.0.attn_q.bias")
	}
	window := f.Int(windowKey, 0)
	switch arch.name {
	case "llama":
		config["mlp_bias"] = m.has("blk.0.ffn_up.bias")
		if window > 0 {
			config["model_type"], config["architectures"] = "mistral", []string{"MistralForCausalLM"}
		}
		if f.Has(patternKey) {
			config["layer_types"] = layerTypes(f, s, window)
		}
	case "qwen2", "qwen3": // their configs state a window even when no layer uses it
		if !f.Has(patternKey) {
			window = 0
		}
		config["use_sliding_window"], config["layer_types"] = window > 0, layerTypes(f, s, window)
	case "phi3":
		config["original_max_position_embeddings"] = f.Int(originalContextKey, s.Context)
	case "gemma3":
		config["query_pre_attn_scalar"], config["layer_types"] = gemmaScalar(s), layerTypes(f, s, window)
		config["rope_parameters"] = object{
			fullLayer:    rope,
			slidingLayer: object{"rope_type": "default", "rope_theta": f.Float("rope.freq_base_swa", 10000)},
		}
		for _, key := range []string{"final_logit_softcapping", "attn_logit_softcapping"} {
			if limit := f.Float(key, 0); limit != 0 {
				config[key] = limit
			}
		}
	}
	if window > 0 {
		config["sliding_window"] = window
	}
	return err
}

// layerTypes reads a pattern that is a flag for each layer, or a period whose last layer sees everything.
func layerTypes(f *gguf.Fields, s shape, window int) []string {
	flags, listed := f.Metadata[f.Prefix+patternKey].([]bool)
	period := 6
	if !listed {
		period = f.Int(patternKey, period)
	} else if len(flags) != s.Layers {
		f.Fail(patternKey, "does not have an entry for each layer")
		return nil
	}
	types := make([]string, s.Layers)
	for i := range types {
		types[i] = fullLayer
		if window > 0 && (listed && flags[i] || !listed && (period <= 0 || (i+1)%period != 0)) {
			types[i] = slidingLayer
		}
	}
	return types
}
