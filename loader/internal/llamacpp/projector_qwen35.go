package llamacpp

import (
	"cmp"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

const patchName = "v.patch_embd.weight"

var qwen35Projector = projectorKind{
	modelType: "qwen3_5", goesWith: []string{"qwen35", "qwen35moe"},
	top: map[string]string{
		"v.patch_embd": "visual.patch_embed.proj", "v.position_embd": "visual.pos_embed",
		"v.post_ln": "visual.merger.norm", "mm.0": "visual.merger.linear_fc1", "mm.2": "visual.merger.linear_fc2",
	},
	blocks: "visual.blocks.",
	block: map[string]string{
		"ln1": "norm1", "ln2": "norm2", "attn_qkv": "attn.qkv", "attn_out": "attn.proj",
		"ffn_up": "mlp.linear_fc1", "ffn_down": "mlp.linear_fc2",
	},
	read: func(p Projector, f *gguf.Fields, s towerSettings) {
		const leastTokens, mostTokens = 8, 4096 // The file has no limits, so these are llama.cpp's.
		merge := f.Int("spatial_merge_size", 2)
		edge := merge * f.Size("patch_size")
		s.tower["spatial_merge_size"], s.processor["merge_size"], s.tower["temporal_patch_size"] = merge, merge, 1
		s.tower["num_position_embeddings"] = (*Model)(&p).height("v.position_embd.weight")
		s.processor["min_pixels"], s.processor["max_pixels"] = leastTokens*edge*edge, mostTokens*edge*edge
	},
	rearrange: sumFrames,
}

// sumFrames joins the kernels for a patch's two frames, which in a picture are the same.
func sumFrames(arrays array.Set, f *gguf.Fields) error {
	const secondName = patchName + ".1"
	width, edge := f.Size("embedding_length"), f.Size("patch_size")
	err := cmp.Or(hasShape(arrays, patchName, width, 3, edge, edge), hasShape(arrays, secondName, width, 3, edge, edge))
	if err != nil {
		return err
	}
	second, err := arrays[secondName].Floats()
	if err != nil {
		return err
	}
	arrays[patchName] = arrays[patchName].Reshape(width, 3, 1, edge, edge).Edit(dtype.F32, func(row int, sum []float32) {
		for i := range sum {
			sum[i] += second[row*edge+i]
		}
	})
	delete(arrays, secondName)
	return nil
}
