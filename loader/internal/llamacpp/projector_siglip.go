package llamacpp

import (
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

const scaleFactorKey = "projector.scale_factor"

var sigLIPBlock = map[string]string{
	"ln1": "layer_norm1", "ln2": "layer_norm2", "ffn_up": "mlp.fc1", "ffn_down": "mlp.fc2",
	"attn_q": "self_attn.q_proj", "attn_k": "self_attn.k_proj", "attn_v": "self_attn.v_proj",
	"attn_out": "self_attn.out_proj",
}

var idefics3Projector = projectorKind{
	modelType: "idefics3", goesWith: []string{"llama"},
	top: map[string]string{
		"v.patch_embd":    "vision_model.embeddings.patch_embedding",
		"v.position_embd": "vision_model.embeddings.position_embedding",
		"v.post_ln":       "vision_model.post_layernorm",
		"mm.model.fc":     "connector.modality_projection.proj",
	},
	blocks: "vision_model.encoder.layers.", block: sigLIPBlock,
	read: func(_ Projector, f *gguf.Fields, s towerSettings) {
		edge := f.Size("image_size")
		s.config["scale_factor"] = f.Size(scaleFactorKey)
		s.processor["max_image_size"] = object{"longest_edge": edge}
		s.processor["size"] = object{"longest_edge": f.Int("preproc_image_size", edge)}
	},
	rearrange: unswapMLPs,
}

const softNormName = "mm.soft_emb_norm.weight"

var gemma3Projector = projectorKind{
	modelType: "gemma3", goesWith: []string{"gemma3"},
	top: map[string]string{
		"v.patch_embd":               "vision_tower.embeddings.patch_embedding",
		"v.position_embd":            "vision_tower.embeddings.position_embedding",
		"v.post_ln":                  "vision_tower.post_layernorm",
		softNormName:                 "multi_modal_projector.mm_soft_emb_norm.weight",
		"mm.input_projection.weight": "multi_modal_projector.mm_input_projection_weight",
	},
	blocks: "vision_tower.encoder.layers.", block: sigLIPBlock,
	read: func(_ Projector, f *gguf.Fields, s towerSettings) {
		edge := f.Size("image_size")
		side := edge / f.Size("patch_size") / max(f.Int(scaleFactorKey, 4), 1)
		s.config["mm_tokens_per_image"], s.processor["size"] = side*side, object{"height": edge, "width": edge}
	},
	rearrange: func(arrays array.Set, f *gguf.Fields) error {
		if err := hasShape(arrays, softNormName, f.Size("embedding_length")); err != nil {
			return err
		}
		arrays[softNormName] = arrays[softNormName].Edit(dtype.F32, func(_ int, gains []float32) {
			for i := range gains {
				gains[i]--
			}
		})
		return unswapMLPs(arrays, f)
	},
}

// unswapMLPs mends the files of early converters, which called the first projection ffn_down and the second ffn_up.
func unswapMLPs(arrays array.Set, f *gguf.Fields) error {
	if up := arrays["v.blk.0.ffn_up.weight"]; !up.IsMatrix() || up.Shape[1] == f.Size("embedding_length") {
		return nil
	}
	for name, up := range arrays {
		other := strings.Replace(name, ".ffn_up.", ".ffn_down.", 1)
		if down, ok := arrays[other]; ok && other != name {
			arrays[name], arrays[other] = down, up
		}
	}
	return nil
}
