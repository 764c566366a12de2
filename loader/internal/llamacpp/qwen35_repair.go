package llamacpp

import (
	"maps"
	"slices"
	"strings"
)

// repairQwen35 brings the files of llama.cpp's several converters, and those of Ollama's, into one form.
func repairQwen35(m *Model) {
	arch := m.statedArchitecture()
	f := m.fields(arch.name + ".")
	const kvKey = "attention.head_count_kv"
	if f.IsList(kvKey) { // Ollama's has 0 for the recurrent layers.
		counts := slices.DeleteFunc(f.Ints(kvKey), func(n int) bool { return n == 0 })
		if counts = slices.Compact(counts); len(counts) == 1 {
			m.Metadata[f.Prefix+kvKey] = uint32(counts[0])
		}
	}
	if sections, ok := m.Metadata[f.Prefix+sectionsKey].([]int32); ok && len(sections) == 3 {
		m.Metadata[f.Prefix+sectionsKey] = append(slices.Clip(sections), 0)
	}
	m.setDefault(f.Prefix+"feed_forward_length", m.Metadata[f.Prefix+"expert_shared_feed_forward_length"])

	s, h := arch.readShape(f), readDeltaHeads(f)
	queries, keys := 2*s.Heads*s.HeadDim, s.KVHeads*s.HeadDim // Each query has its gate.
	for _, name := range slices.Collect(maps.Keys(m.Arrays)) {
		match := inLayer.FindStringSubmatch(name)
		if match == nil {
			if tower, _, _ := strings.Cut(name, "."); tower == "v" || tower == "mm" || tower == "mtp" {
				delete(m.Arrays, name) // Ollama keeps the whole model in one file.
			}
			continue
		}
		switch block := "blk." + match[1] + "."; match[2] {
		case "ssm_dt":
			m.rename(name, name+".bias")
		case "attn_qkv_gate.weight":
			m.splitRows(name, rows{block + "attn_qkv", h.keys() + h.values()}, rows{block + "attn_gate", h.values()})
		case "ssm_beta_alpha.weight":
			m.splitRows(name, rows{block + "ssm_beta", h.ValueHeads}, rows{block + "ssm_alpha", h.ValueHeads})
		case "attn_qkv.weight":
			if m.has(block + "attn_output.weight") { // by --fuse-qkv; in a recurrent layer the name is in order
				m.splitRows(name, rows{block + "attn_q", queries}, rows{block + "attn_k", keys}, rows{block + "attn_v", keys})
			}
		}
	}
}

// rows are a module's part of a fused matrix.
type rows struct {
	module string
	count  int
}

// splitRows takes a matrix apart. It leaves one of another height, for loading to refuse.
func (m *Model) splitRows(name string, parts ...rows) {
	a, left := m.Arrays[name], m.height(name)
	for _, part := range parts {
		if part.count <= 0 || part.count > left {
			return
		}
		left -= part.count
	}
	if left > 0 {
		return
	}
	delete(m.Arrays, name)
	first := 0
	for _, part := range parts {
		m.Arrays[part.module+".weight"] = a.Narrow(first, part.count)
		first += part.count
	}
}
