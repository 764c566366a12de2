package llamacpp

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

var fusedName = regexp.MustCompile(`^(blk\.\d+\.attn_)qkv(\.weight|\.bias)$`)

// splitFused takes apart the tensors that the converter's --fuse-qkv makes of a layer's queries, keys and values,
// unless transformers fuses them too.
func (m *Model) splitFused() error {
	arch, f, err := m.architecture()
	if err != nil || arch.weights.layer["attn_qkv"].name != "" {
		return nil //nolint:nilerr // The tokenizer of an unknown architecture is still of use.
	}
	s := arch.readShape(f)
	queries, keys := s.Heads*s.HeadDim, s.KVHeads*s.HeadDim
	headsDiffer := slices.Contains(arch.obeys, slidingHeadKey) // between layers
	for _, name := range slices.Sorted(maps.Keys(m.Arrays)) {
		match, a := fusedName.FindStringSubmatch(name), m.Arrays[name]
		if match == nil {
			continue
		}
		if f.Err != nil {
			return f.Err
		}
		if output := m.Arrays[match[1]+"output.weight"]; headsDiffer && output.IsMatrix() && len(a.Shape) > 0 {
			queries, keys = output.Shape[1], (a.Shape[0]-output.Shape[1])/2
		}
		divisible := a.IsMatrix() || len(a.Shape) == 1 && a.DType.IsFloat()
		if !divisible || min(queries, keys) <= 0 || max(queries, keys) > a.Shape[0] || a.Shape[0] != queries+2*keys {
			return fmt.Errorf("%s has shape %v, which is not %d queries, %d keys and %[4]d values", name, a.Shape, queries, keys)
		}
		delete(m.Arrays, name)
		m.Arrays[match[1]+"q"+match[2]] = a.Narrow(0, queries)
		m.Arrays[match[1]+"k"+match[2]] = a.Narrow(queries, keys)
		m.Arrays[match[1]+"v"+match[2]] = a.Narrow(queries+keys, keys)
	}
	return nil
}
