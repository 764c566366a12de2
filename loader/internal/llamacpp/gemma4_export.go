package llamacpp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/wick/wick/loader/internal/array"
)

func gemma4Defaults(fields rawObject) (settings, error) {
	const unmaskedKey = "use_bidirectional_attention"
	if mode := fields[unmaskedKey]; !isNull(mode) && string(mode) != `"vision"` {
		return settings{}, cannotExpress(unmaskedKey)
	}
	delete(fields, unmaskedKey)
	c, err := gemma2Defaults(fields)
	c.Layers, c.Context, c.Window = 30, 131072, new(512)
	return c, err
}

func gemma4UnifiedDefaults(fields rawObject) (settings, error) {
	if fields["hidden_size_per_layer_input"] == nil {
		fields["hidden_size_per_layer_input"] = json.RawMessage("0")
	}
	c, err := gemma4Defaults(fields)
	c.Context, c.Window = 262144, new(1024)
	return c, err
}

// gemma4Settings are Gemma 4's own keys of config.json.
type gemma4Settings struct {
	FullHeadDim   int                    `json:"global_head_dim"`
	FullKVHeads   int                    `json:"num_global_key_value_heads"`
	ByLayer       map[int]map[string]int `json:"per_layer_config"`
	KeysAreValues bool                   `json:"attention_k_eq_v"`
	Sharing       int                    `json:"num_kv_shared_layers"`
	DoubleWide    bool                   `json:"use_double_wide_mlp"`
	InputWidth    int                    `json:"hidden_size_per_layer_input"`
	LogitCap      float64                `json:"final_logit_softcapping"`

	Sparse      bool `json:"enable_moe_block"`
	Experts     int  `json:"num_experts"`
	TopK        int  `json:"top_k_experts"`
	ExpertWidth int  `json:"moe_intermediate_size"`
}

func writeGemma4(e *exporter) error {
	c, own := &e.config, gemma4Settings{FullHeadDim: 512, InputWidth: 256}
	if err := e.decode(&own); err != nil {
		return err
	}
	if c.LayerTypes == nil {
		c.LayerTypes = slices.Repeat([]string{slidingLayer}, c.Layers)
		for i := 5; i < c.Layers; i += 6 {
			c.LayerTypes[i] = fullLayer
		}
	}
	owners := c.Layers - own.Sharing
	if len(c.LayerTypes) != c.Layers || c.Window == nil || owners < 1 || owners > c.Layers {
		return errors.New("layer_types, sliding_window or num_kv_shared_layers in config.json does not suit the layers")
	}
	c.LayerTypes[c.Layers-1] = fullLayer
	// llama.cpp takes the shared keys from the last two layers that have any, whatever their types.
	if own.Sharing > 0 && !slices.Equal(c.LayerTypes[max(owners-2, 0):owners], []string{slidingLayer, fullLayer}) {
		return cannotExpress("these layer_types with num_kv_shared_layers")
	}
	e.writeWindow(nil)
	e.set(sharingLayersKey, own.Sharing)
	e.set(inputWidthKey, own.InputWidth)
	e.set(logitCapKey, own.LogitCap)
	if own.DoubleWide {
		e.set("feed_forward_length", gemma4Widths(c.Intermediate, c.Layers, own.Sharing, true))
	}
	if own.Sparse {
		e.writeExperts(own.Experts, own.TopK)
		e.set("expert_feed_forward_length", own.ExpertWidth)
	}
	own.dropUnused(e.Arrays, c.LayerTypes)
	if err := own.writeHeads(e); err != nil {
		return err
	}
	return writeGemma4RoPE(e)
}

var (
	gemma4InputWeight  = regexp.MustCompile(`^per_layer_|\.(inp_gate|proj|post_norm)\.`)
	gemma4ExpertWeight = regexp.MustCompile(`_exps\.|\.ffn_gate_inp\.|_norm_[12]\.`)
)

// dropUnused removes the weights that the config passes over, since in GGUF they count by being there.
func (own *gemma4Settings) dropUnused(arrays array.Set, types []string) {
	maps.DeleteFunc(arrays, func(name string, _ array.Array) bool {
		return own.InputWidth == 0 && gemma4InputWeight.MatchString(name) ||
			!own.Sparse && gemma4ExpertWeight.MatchString(name)
	})
	for i, kind := range types {
		if own.KeysAreValues && kind == fullLayer {
			delete(arrays, fmt.Sprintf("blk.%d.attn_v.weight", i))
		}
	}
}

// writeHeads leaves the size of the full layers' heads in the config, where GGUF's usual keys take it from.
func (own *gemma4Settings) writeHeads(e *exporter) error {
	c := &e.config
	dims, kvHeads := map[string]int{}, make([]int, c.Layers)
	for i, kind := range c.LayerTypes {
		sizes := map[string]int{"head_dim": c.HeadDim, "num_key_value_heads": c.KVHeads}
		if own.ByLayer == nil && kind == fullLayer {
			if sizes["head_dim"] = own.FullHeadDim; own.KeysAreValues {
				sizes["num_key_value_heads"] = cmp.Or(own.FullKVHeads, c.KVHeads)
			}
		}
		maps.Copy(sizes, own.ByLayer[i])
		dim := sizes["head_dim"]
		if len(sizes) != 2 || dim != cmp.Or(dims[kind], dim) || dim < 1 || dim > 1<<20 {
			return cannotExpress("this per_layer_config or global_head_dim")
		}
		dims[kind], kvHeads[i] = dim, sizes["num_key_value_heads"]
	}
	e.set(kvHeadsKey, kvHeads)
	for _, key := range []string{slidingHeadKey, slidingValueKey, slidingRotationKey} {
		e.set(key, cmp.Or(dims[slidingLayer], c.HeadDim))
	}
	c.HeadDim = dims[fullLayer]
	e.set("attention.key_length", c.HeadDim)
	e.set("attention.value_length", c.HeadDim)
	return nil
}

// writeGemma4RoPE gives the pairs that do not turn a huge divisor, since llama.cpp could leave only a head's end still.
func writeGemma4RoPE(e *exporter) error {
	full, sliding := &ropeSettings{Type: "proportional", Partial: 0.25, Theta: 1e6}, &ropeSettings{}
	if e.config.RoPE != nil || e.config.Scaling != nil {
		r := e.config.rope()
		full, sliding = cmp.Or(r.Full, &r), cmp.Or(r.Sliding, &r)
	}
	divisors := slices.Repeat([]float32{1}, e.config.HeadDim/2)
	switch kind := cmp.Or(full.Type, full.OldType, "default"); {
	case kind == "proportional":
		turning := int(cmp.Or(full.Partial, 1)*float64(e.config.HeadDim)) / 2
		for pair := range divisors {
			if divisors[pair] = float32(cmp.Or(full.Factor, 1)); pair >= turning {
				divisors[pair] = 1e30
			}
		}
	case kind != "default":
		return cannotExpress(fmt.Sprintf("the rope_type %q", kind))
	}
	e.Arrays[ropeFactors] = array.Vector(divisors)
	e.set("rope.freq_base_swa", cmp.Or(sliding.Theta, e.config.Theta))
	e.config.Scaling = &ropeSettings{Theta: full.Theta, Sliding: sliding}
	return e.writeDecoder(slidingRoPE)
}
