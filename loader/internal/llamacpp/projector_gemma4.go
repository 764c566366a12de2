package llamacpp

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

const positionsName = "v.position_embd.weight"

var gemma4Projector = projectorKind{
	modelType: "gemma4", goesWith: []string{"gemma4"},
	top: map[string]string{
		"v.patch_embd":        "vision_tower.patch_embedder.input_proj",
		positionsName:         "vision_tower.patch_embedder.position_embedding_table",
		"v.std_bias":          "vision_tower.std_bias",
		"v.std_scale":         "vision_tower.std_scale",
		"mm.input_projection": "embed_vision.embedding_projection",
	},
	blocks: "vision_tower.encoder.layers.",
	block: withClipped(map[string]string{
		"ln1": "input_layernorm", "attn_post_norm": "post_attention_layernorm",
		"ln2": "pre_feedforward_layernorm", "ffn_post_norm": "post_feedforward_layernorm",
		"attn_q_norm": "self_attn.q_norm", "attn_k_norm": "self_attn.k_norm",
	}, map[string]string{
		"attn_q": "self_attn.q_proj", "attn_k": "self_attn.k_proj", "attn_v": "self_attn.v_proj",
		"attn_out": "self_attn.o_proj", "ffn_gate": "mlp.gate_proj", "ffn_up": "mlp.up_proj", "ffn_down": "mlp.down_proj",
	}),
	read: func(p Projector, f *gguf.Fields, s towerSettings) {
		m := (*Model)(&p)
		headDim := max(m.height("v.blk.0.attn_q.weight")/f.Size("attention.head_count"), 1)
		s.tower["head_dim"], s.tower["num_key_value_heads"] = headDim, m.height("v.blk.0.attn_k.weight")/headDim
		s.tower["use_clipped_linears"], s.tower["standardize"] = m.has("v.blk.0.attn_q.input_min"), m.has("v.std_bias")
		s.tower["position_embedding_size"] = readGemma4Patches(p, f, s)
	},
	rearrange: func(arrays array.Set, f *gguf.Fields) error {
		for name, a := range arrays {
			if boundName.MatchString(name) && slices.Equal(a.Shape, []int{1}) {
				arrays[name] = a.Reshape()
			}
		}
		width, edge := f.Size("embedding_length"), f.Size("patch_size")
		if err := hasShape(arrays, patchName, width, 3, edge, edge); err != nil {
			return err
		}
		arrays[patchName] = channelsLast(arrays[patchName].Reshape(width, 3*edge*edge))
		return nil
	},
}

var boundName = regexp.MustCompile(`\.(input|output)_(min|max)$`)

// withClipped adds to a table the projections whose weights lie under "linear", beside their bounds.
func withClipped(table, projections map[string]string) map[string]string {
	for name, module := range projections {
		table[name], table[name+".weight"] = module, module+".linear.weight"
	}
	return table
}

// readGemma4Patches returns the number of learned positions on each axis.
func readGemma4Patches(p Projector, f *gguf.Fields, s towerSettings) int {
	pooled := f.Int(scaleFactorKey, 3)
	s.tower["pooling_kernel_size"], s.processor["pooling_kernel_size"] = pooled, pooled
	s.tower["rms_norm_eps"] = s.tower["layer_norm_eps"]
	return countPositions(p.Arrays[positionsName])
}

// countPositions takes a table of shape [axes, positions, width].
func countPositions(table array.Array) int {
	if len(table.Shape) != 3 {
		return 0
	}
	return table.Shape[1]
}

// channelsLast reorders each row, a patch, from three planes to a pixel after another.
func channelsLast(a array.Array) array.Array {
	pixels := a.Shape[len(a.Shape)-1] / 3
	return a.ReorderColumns(func(j int) int { return j%3*pixels + j/3 })
}

var gemma4UnifiedProjector = projectorKind{
	modelType: "gemma4_unified", goesWith: []string{"gemma4"},
	top: map[string]string{
		"v.patch_norm.1": "embed_vision.patch_ln1", "v.patch_embd": "embed_vision.patch_dense",
		"v.patch_norm.2": "embed_vision.patch_ln2", "v.patch_norm.3": "embed_vision.pos_norm",
		positionsName: "embed_vision.pos_embedding", "mm.input_projection": "embed_vision.embedding_projection",
	},
	read: func(p Projector, f *gguf.Fields, s towerSettings) {
		s.tower["mm_embed_dim"], s.tower["mm_posemb_size"] = s.tower["hidden_size"], readGemma4Patches(p, f, s)
	},
	rearrange: func(arrays array.Set, f *gguf.Fields) error {
		const gain, bias = "v.patch_norm.1.weight", "v.patch_norm.1.bias"
		width, edge := f.Size("embedding_length"), f.Size("patch_size")*f.Int(scaleFactorKey, 3)
		table := arrays[positionsName]
		positions := countPositions(table)
		err := cmp.Or(
			hasShape(arrays, patchName, width, 3*edge*edge), hasShape(arrays, positionsName, 2, positions, width),
			hasShape(arrays, gain, 3*edge*edge), hasShape(arrays, bias, 3*edge*edge),
		)
		if err != nil {
			return err
		}
		for _, name := range []string{patchName, gain, bias} {
			arrays[name] = channelsLast(arrays[name])
		}
		arrays[positionsName] = table.Reshape(positions, 2, width).Strided([]int{width, positions * width, 1})
		return nil
	},
}
