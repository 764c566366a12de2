package llamacpp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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

// addTo states in config.json the sizes that encoders and decoders share.
func (s shape) addTo(config object) {
	maps.Copy(config, object{
		"hidden_size": s.Hidden, "intermediate_size": s.Intermediate, "num_hidden_layers": s.Layers,
		"num_attention_heads": s.Heads, "max_position_embeddings": s.Context,
	})
}

// maxLayers keeps a damaged file from making us list the types of billions of layers.
const maxLayers = 4096

// readShape gives the largest of a size that differs between layers.
func (a *architecture) readShape(f *gguf.Fields) shape {
	s := shape{
		Hidden: f.Size("embedding_length"), Layers: f.Size("block_count"), Context: f.Size("context_length"),
		Intermediate: a.layerSize(f, "feed_forward_length"), Heads: a.layerSize(f, "attention.head_count"),
	}
	if s.KVHeads = s.Heads; f.Has("attention.head_count_kv") {
		s.KVHeads = a.layerSize(f, "attention.head_count_kv")
	}
	s.HeadDim = f.Int("attention.key_length", s.Hidden/s.Heads)
	if s.HeadDim <= 0 || f.Int("attention.value_length", s.HeadDim) != s.HeadDim {
		f.Fail("attention.key_length", "must be positive and equal to the value length")
	}
	if s.Layers > maxLayers {
		f.Fail("block_count", fmt.Sprint("is more than ", maxLayers))
	}
	return s
}

// layerSize reads a size that a file may state once, or for each layer.
func (a *architecture) layerSize(f *gguf.Fields, key string) int {
	if !f.IsList(key) {
		return f.Size(key)
	}
	sizes := slices.Compact(f.Ints(key))
	if len(sizes) == 0 || slices.Max(sizes) <= 0 || len(sizes) > 1 && !slices.Contains(a.obeys, key) {
		f.Refuse(key, "layers of different sizes")
		return 1
	}
	return slices.Max(sizes)
}

// layerSizes returns each layer's size, which may be 0, whether the file states it once or for each.
func layerSizes(f *gguf.Fields, key string, layers int) []int {
	layers = min(layers, maxLayers)
	if !f.IsList(key) {
		return slices.Repeat([]int{f.Size(key)}, layers)
	}
	sizes := f.Ints(key)
	if len(sizes) != layers || slices.Min(sizes) < 0 {
		f.Fail(key, "does not have a size for each layer")
		return slices.Repeat([]int{1}, layers)
	}
	return sizes
}

// refuseFeatures finds the keys that call for another computation than the architecture's usual one.
func (m *Model) refuseFeatures(arch *architecture, f *gguf.Fields, s shape) error {
	differs := func(key string, usual int) bool { return f.Float(key, float32(usual)) != float32(usual) }
	for _, number := range []struct {
		key     string
		usual   int
		feature string
	}{
		{"expert_count", 0, "a mixture of experts"},
		{"nextn_predict_layers", 0, "layers that predict further tokens"},
		{"attention.max_alibi_bias", 0, "ALiBi"},
		{"attention.clamp_kqv", 0, "clamped projections"},
		{"attention.scale", 0, "a scale of its own"},
		{yarnDampingKey, 0, "DeepSeek's kind of YaRN"},
		{"attention.key_length_swa", s.HeadDim, "other heads in sliding layers"},
		{"attention.value_length_swa", s.HeadDim, "other heads in sliding layers"},
		{"rope.dimension_count_swa", f.Int("rope.dimension_count", s.HeadDim), "another rotation in sliding layers"},
	} {
		if !slices.Contains(arch.obeys, number.key) && differs(number.key, number.usual) {
			f.Refuse(number.key, number.feature)
		}
	}
	switch {
	case !arch.encoder && !gguf.Get(f, "attention.causal", true):
		f.Refuse("attention.causal", "a decoder whose tokens see later ones")
	case arch.encoder && gguf.Get(f, "attention.causal", false):
		f.Refuse("attention.causal", "an encoder whose tokens see only earlier ones")
	case differs("embedding_length_out", 0) && differs("embedding_length_out", s.Hidden):
		f.Refuse("embedding_length_out", "a projected output")
	case gguf.Get(f, "rope.section_order", "tyxz") != "tyxz":
		f.Refuse("rope.section_order", "RoPE over several axes")
	case gguf.Get(f, "classifier_free_guidance", false):
		f.Refuse("classifier_free_guidance", "guided sampling")
	case f.Has("decision.labels"):
		f.Refuse("decision.labels", "a decision head")
	}
	top := m.fields("")
	if top.Has("prism.hadamard.version") {
		top.Refuse("prism.hadamard.version", "weights under a Hadamard transform")
	}
	return cmp.Or(f.Err, top.Err)
}

// config returns what config.json would hold.
func (m *Model) config() (object, error) {
	arch, f, err := m.architecture()
	if err != nil {
		return nil, err
	}
	s := arch.readShape(f)
	embedding := m.Arrays[embeddingName]
	if !embedding.IsMatrix() {
		return nil, fmt.Errorf("the file has no matrix %s, so it holds no whole model", embeddingName)
	}
	if err := m.refuseFeatures(arch, f, s); err != nil {
		return nil, err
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
	err = arch.read(m, config, f, s)
	return config, cmp.Or(err, f.Err, tokens.Err)
}
