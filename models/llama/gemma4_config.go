package llama

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
)

// gemma4Config holds Gemma 4's keys of config.json.
type gemma4Config struct {
	gemma2
	Bidirectional string `json:"use_bidirectional_attention"` // "vision": within an image

	// The heads of the full layers. transformers saves them under per_layer_config instead, which then rules.
	FullHeadDim int `json:"global_head_dim"`
	FullKVHeads int `json:"num_global_key_value_heads"`

	KeysAreValues bool `json:"attention_k_eq_v"` // in the full layers
	SharingLayers int  `json:"num_kv_shared_layers"`
	DoubleWideMLP bool `json:"use_double_wide_mlp"` // in those

	InputVocab int `json:"vocab_size_per_layer_input"`
	InputWidth int `json:"hidden_size_per_layer_input"` // 0 without per-layer embeddings
	PadID      int `json:"pad_token_id"`

	Sparse      bool `json:"enable_moe_block"`
	Experts     int  `json:"num_experts"`
	TopK        int  `json:"top_k_experts"`
	ExpertWidth int  `json:"moe_intermediate_size"`

	heads map[string]headShape // by layer type
}

type headShape struct{ dim, kvHeads int }

func newGemma4Config() gemma4Config {
	f := gemma4Config{gemma2: *newGemma2(), FullHeadDim: 512, InputVocab: 262144, InputWidth: 256}
	f.Vocab, f.Layers, f.Context, f.Window = 262144, 30, 131072, new(512)
	f.ScoreCap, f.LogitCap, f.gainOffset = nil, nil, 0
	f.obeys = []string{"final_logit_softcapping", "per_layer_config"}
	return f
}

func (f *gemma4Config) prepare() error {
	f.MLPBias = false
	unmasked := f.Bidirectional != "" && f.Bidirectional != "vision"
	return cmp.Or(
		f.gemma2.prepare(), f.prepareLayers(), f.checkInputs(), f.checkExperts(),
		settings.Refuse(fmt.Sprintf("use_bidirectional_attention = %.40q", f.Bidirectional), unmasked),
	)
}

// prepareLayers settles the type of each layer, and the heads of each type.
func (f *gemma4Config) prepareLayers() error {
	if len(f.LayerTypes) == 0 {
		f.LayerTypes = slices.Repeat([]string{slidingAttention}, f.Layers)
		for i := 5; i < f.Layers; i += 6 {
			f.LayerTypes[i] = fullAttention
		}
	}
	f.LayerTypes[len(f.LayerTypes)-1] = fullAttention // whatever the config says

	owners := len(f.LayerTypes) - f.SharingLayers
	if f.SharingLayers < 0 || owners < 1 {
		return fmt.Errorf("num_kv_shared_layers is %d, and must be between 0 and %d", f.SharingLayers, f.Layers-1)
	}
	for _, kind := range f.LayerTypes[owners:] {
		if !slices.Contains(f.LayerTypes[:owners], kind) {
			return fmt.Errorf("num_kv_shared_layers leaves no layer of type %.40q with keys to share", kind)
		}
	}
	heads, err := f.headsByLayer()
	if err != nil {
		return err
	}
	f.heads = map[string]headShape{}
	for i, kind := range f.LayerTypes {
		if earlier, ok := f.heads[kind]; ok && earlier != heads[i] {
			return fmt.Errorf("per_layer_config gives layer %d other heads than the layers of its type before it", i)
		}
		f.heads[kind] = heads[i]
		err = cmp.Or(err,
			settings.Size(fmt.Sprint("head_dim of layer ", i), heads[i].dim, settings.MaxHeads),
			settings.Size(fmt.Sprint("num_key_value_heads of layer ", i), heads[i].kvHeads, f.Heads),
			settings.Multiple("num_attention_heads", f.Heads, fmt.Sprint("num_key_value_heads of layer ", i), heads[i].kvHeads),
		)
	}
	return err
}

func (f *gemma4Config) headsByLayer() ([]headShape, error) {
	heads := slices.Repeat([]headShape{{*f.HeadDim, *f.KVHeads}}, len(f.LayerTypes))
	for i, kind := range f.LayerTypes {
		if f.ByLayer == nil && kind == fullAttention {
			heads[i].dim = f.FullHeadDim
			if f.KeysAreValues {
				heads[i].kvHeads = cmp.Or(f.FullKVHeads, *f.KVHeads)
			}
		}
	}
	for _, index := range slices.Sorted(maps.Keys(f.ByLayer)) {
		i, err := strconv.Atoi(index)
		if err != nil || i < 0 || i >= len(heads) {
			return nil, fmt.Errorf("per_layer_config names %.40q, which is no layer's number", index)
		}
		var own map[string]json.RawMessage
		if err := settings.Decode(f.ByLayer[index], &own); err != nil {
			return nil, fmt.Errorf("per_layer_config: %w", err)
		}
		sizes := map[string]*int{"head_dim": &heads[i].dim, "num_key_value_heads": &heads[i].kvHeads}
		for _, key := range slices.Sorted(maps.Keys(own)) {
			if sizes[key] == nil || json.Unmarshal(own[key], sizes[key]) != nil {
				return nil, settings.Refuse(fmt.Sprintf("%.40q = %.40q in per_layer_config", key, own[key]), true)
			}
		}
	}
	return heads, nil
}

func (f *gemma4Config) checkInputs() error {
	if f.InputWidth == 0 {
		return nil
	}
	if f.PadID < 0 || f.PadID >= f.InputVocab {
		return fmt.Errorf("pad_token_id %d is not below vocab_size_per_layer_input, %d", f.PadID, f.InputVocab)
	}
	return cmp.Or(
		settings.Size("hidden_size_per_layer_input", f.InputWidth, settings.MaxWidth/f.Layers),
		settings.Size("vocab_size_per_layer_input", f.InputVocab, settings.MaxVocab),
	)
}

func (f *gemma4Config) checkExperts() error {
	if !f.Sparse {
		return nil
	}
	return cmp.Or(
		settings.Size("num_experts", f.Experts, settings.MaxHeads),
		settings.Size("top_k_experts", f.TopK, f.Experts),
		settings.Size("moe_intermediate_size", f.ExpertWidth, settings.MaxWidth),
	)
}

func (f *gemma4Config) rope(layerType string) (*rotary.Settings, error) {
	r, err := f.llama.rope(layerType)
	if err != nil {
		return nil, err
	}
	if layerType == fullAttention && f.RoPEParameters == nil && f.RoPEScaling == nil {
		r.Type, r.Fraction, r.Theta = "proportional", 0.25, 1e6
	}
	r.Dim = f.heads[layerType].dim
	return r, nil
}
