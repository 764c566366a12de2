package llamacpp

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// This file holds the weights of Gated DeltaNet.
//
// Where several value heads share a key head, transformers keeps them together, and GGUF tiles them: value head h has
// key head h % KeyHeads. The columns of a quantised matrix cannot be put back in order, so the model takes such a layer
// as it is. It gets another name, linear_attn_tiled, so that nothing mistakes it: a LoRA adapter, for one.

// tiledPrefix goes before a tiled tensor's name in its block, between the file and the layout.
const tiledPrefix = "tiled."

// withDeltaNet adds the layer, with the given prefixes to its names in GGUF and in transformers.
func (l layout) withDeltaNet(in, module string) layout {
	return l.withLayer(modules{
		in + "attn_qkv":   {module + "in_proj_qkv", roleValue},
		in + "attn_gate":  {module + "in_proj_z", roleProjection},
		in + "ssm_alpha":  {module + "in_proj_a", roleProjection},
		in + "ssm_beta":   {module + "in_proj_b", roleProjection},
		in + "ssm_conv1d": {module + "conv1d", roleOther},
		in + "ssm_norm":   {module + "norm", roleNorm},
		in + "ssm_out":    {module + "out_proj", roleProjection},
	}).withParameters(modules{
		in + "ssm_a":       {module + "A_log", roleOther},
		in + "ssm_dt.bias": {module + "dt_bias", roleOther},
	})
}

// deltaHeads are the sizes of the layer, under their keys in config.json.
type deltaHeads struct {
	KeyHeads   int `json:"linear_num_key_heads"`
	KeyDim     int `json:"linear_key_head_dim"`
	ValueHeads int `json:"linear_num_value_heads"`
	ValueDim   int `json:"linear_value_head_dim"`

	tiled bool // whether the order of the file's value heads differs from transformers'
}

func readDeltaHeads(f *gguf.Fields) deltaHeads {
	h := deltaHeads{
		KeyHeads: f.Size("ssm.group_count"), KeyDim: f.Size("ssm.state_size"), ValueHeads: f.Size("ssm.time_step_rank"),
	}
	h.ValueDim = f.Size("ssm.inner_size") / h.ValueHeads
	if h.ValueDim*h.ValueHeads != f.Size("ssm.inner_size") || h.ValueHeads%h.KeyHeads != 0 {
		f.Fail("ssm.time_step_rank", "must divide ssm.inner_size, and be a multiple of ssm.group_count")
		return h
	}
	h.tiled = h.KeyHeads > 1 && h.KeyHeads < h.ValueHeads && gguf.Get(f, "ssm.v_head_reordered", true) // Ollama's key
	return h
}

func (h deltaHeads) write(e *exporter) {
	e.set("ssm.group_count", h.KeyHeads)
	e.set("ssm.state_size", h.KeyDim)
	e.set("ssm.time_step_rank", h.ValueHeads)
	e.set("ssm.inner_size", h.ValueHeads*h.ValueDim)
}

func (h deltaHeads) keys() int   { return 2 * h.KeyHeads * h.KeyDim } // with the queries
func (h deltaHeads) values() int { return h.ValueHeads * h.ValueDim }

// A headAxis says where the value heads lie in a tensor: from first on, in runs of the given size.
type headAxis struct {
	first, run int
	inColumns  bool
}

// axes lists the layer's tensors. The norm is that of every head, so it has no run.
func (h deltaHeads) axes() map[string]headAxis {
	return map[string]headAxis{
		"attn_qkv.weight": {h.keys(), h.ValueDim, false}, "ssm_conv1d.weight": {h.keys(), h.ValueDim, false},
		"attn_gate.weight": {0, h.ValueDim, false}, "ssm_alpha.weight": {0, 1, false}, "ssm_beta.weight": {0, 1, false},
		"ssm_out.weight": {0, h.ValueDim, true}, "ssm_a": {0, 1, true}, "ssm_dt.bias": {0, 1, true},
		"ssm_norm.weight": {},
	}
}

// markTiled renames the tensors of a file whose value heads are tiled.
func (m *Model) markTiled(h deltaHeads) {
	if !h.tiled {
		return
	}
	axes := h.axes()
	for _, name := range slices.Collect(maps.Keys(m.Arrays)) {
		if match := inLayer.FindStringSubmatch(name); match != nil {
			if _, ok := axes[match[2]]; ok {
				m.rename(name, "blk."+match[1]+"."+tiledPrefix+match[2])
			}
		}
	}
}

// tileValueHeads brings the tensors into GGUF's order, unless markTiled has said that they are in it.
func (m *Model) tileValueHeads(h deltaHeads) error {
	if !h.tiled {
		return nil
	}
	axes := h.axes()
	for _, name := range slices.Sorted(maps.Keys(m.Arrays)) {
		match := inLayer.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		if unmarked, marked := strings.CutPrefix(match[2], tiledPrefix); marked {
			m.rename(name, "blk."+match[1]+"."+unmarked)
		} else if axis := axes[match[2]]; axis.run > 0 && !m.has("blk."+match[1]+"."+tiledPrefix+match[2]) {
			a, ok := h.tile(m.Arrays[name], axis)
			if !ok {
				return fmt.Errorf("%s has shape %v, which does not hold %d value heads", name, a.Shape, h.ValueHeads)
			}
			m.Arrays[name] = a
		}
	}
	return nil
}

func (h deltaHeads) tile(a array.Array, axis headAxis) (tiled array.Array, fits bool) {
	from := func(i int) int {
		if i < axis.first {
			return i
		}
		head, offset := (i-axis.first)/axis.run, (i-axis.first)%axis.run
		grouped := head%h.KeyHeads*(h.ValueHeads/h.KeyHeads) + head/h.KeyHeads
		return axis.first + grouped*axis.run + offset
	}
	switch length := axis.first + h.ValueHeads*axis.run; {
	case axis.inColumns && a.IsReal() && len(a.Shape) > 0 && a.Shape[len(a.Shape)-1] == length:
		return a.ReorderColumns(from), true
	case !axis.inColumns && a.IsMatrix() && a.Shape[0] == length:
		return a.Reorder(from), true
	}
	return a, false
}

func (m *Model) rename(name, to string) {
	m.Arrays[to] = m.Arrays[name]
	delete(m.Arrays, name)
}
