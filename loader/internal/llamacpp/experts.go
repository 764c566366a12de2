package llamacpp

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// This file holds what the mixtures of experts share.

// expertModules lists the stacks of a layer's experts, which transformers keeps in the module with the given name.
// The converter fuses the gates and ups of some models.
func expertModules(experts string) modules {
	return modules{
		"ffn_gate_exps":    {experts + ".gate_proj", roleExpert},
		"ffn_up_exps":      {experts + ".up_proj", roleExpert},
		"ffn_gate_up_exps": {experts + ".gate_up_proj", roleExpert},
		"ffn_down_exps":    {experts + ".down_proj", roleDown},
	}
}

// withExperts adds the router and the experts, under the names that most families give them.
func (l layout) withExperts() layout {
	return l.withLayer(expertModules("mlp.experts")).withLayer(modules{"ffn_gate_inp": {"mlp.gate", roleRouter}})
}

// expertKeys are what an architecture with experts obeys.
var expertKeys = []string{"expert_count"}

const expertWidthKey = "expert_feed_forward_length"

// hasExperts serves the architectures that may have none.
func hasExperts(f *gguf.Fields) bool { return f.Int("expert_count", 0) != 0 }

// readExperts states how many experts there are, under the family's key, and how many a token takes.
func readExperts(config object, f *gguf.Fields, countKey string) {
	config[countKey], config["num_experts_per_tok"] = f.Size("expert_count"), f.Size("expert_used_count")
	const softmax, softmaxOfChosen = 1, 3
	switch gating := f.Int("expert_gating_func", 0); {
	case gating > softmax && gating != softmaxOfChosen:
		f.Refuse("expert_gating_func", "a router without a softmax")
	case f.Int("expert_group_count", 0) > 1:
		f.Refuse("expert_group_count", "routing by groups of experts")
	case cmp.Or(f.Float("expert_weights_scale", 0), 1) != 1:
		f.Refuse("expert_weights_scale", "scaled weights of experts")
	}
}

func (e *exporter) writeExperts(count, used int) {
	e.set("expert_count", count)
	e.set("expert_used_count", used)
}

var (
	// olderExpertNames renames what Mixtral's and Granite's checkpoints have.
	olderExpertNames = strings.NewReplacer(
		".block_sparse_moe.input_linear.", ".mlp.experts.gate_up_proj.",
		".block_sparse_moe.output_linear.", ".mlp.experts.down_proj.",
		".block_sparse_moe.router.layer.", ".mlp.gate.",
		".block_sparse_moe.router.", ".mlp.gate.",
		".block_sparse_moe.", ".mlp.",
	)
	mixtralMatrices = map[string]string{"w1": "gate_proj", "w2": "down_proj", "w3": "up_proj"}
	expertWeight    = regexp.MustCompile(`^(.*\.experts\.)(?:(\d+)\.)?(\w+_proj|w[123])(?:\.weight)?$`)
)

// stackName returns the name that a layout has for a weight, in whichever form a checkpoint stores its experts. If
// the weight is one expert's part of that stack it returns which, and otherwise -1.
func stackName(name string) (stack string, expert int) {
	name = olderExpertNames.Replace(name)
	match := expertWeight.FindStringSubmatch(name)
	if match == nil {
		return name, -1
	}
	expert, err := strconv.Atoi(match[2])
	if err != nil {
		expert = -1
	}
	return match[1] + cmp.Or(mixtralMatrices[match[3]], match[3]) + ".weight", expert
}

// stackExperts returns weights with their experts as llama.cpp reads them in every model: a stack of the gates, one
// of the ups and one of the downs.
func stackExperts(weights array.Set) (array.Set, error) {
	stacked, parts := array.Set{}, map[string]map[int]array.Array{}
	for name, a := range weights {
		name, expert := stackName(name)
		experts, fused := strings.CutSuffix(name, ".experts.gate_up_proj.weight")
		switch {
		case expert >= 0:
			if parts[name] == nil {
				parts[name] = map[int]array.Array{}
			}
			parts[name][expert] = a
		case fused && len(a.Shape) == 3 && a.Shape[1]%2 == 0 && a.IsReal():
			half := a.Shape[1] / 2
			stacked[experts+".experts.gate_proj.weight"] = a.Band(0, half)
			stacked[experts+".experts.up_proj.weight"] = a.Band(half, half)
		default:
			stacked[name] = a
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		matrices, first := make([]array.Array, len(parts[name])), parts[name][0]
		for i := range matrices {
			a := parts[name][i]
			if !a.IsMatrix() || a.DType != first.DType || !slices.Equal(a.Shape, first.Shape) {
				return nil, fmt.Errorf("expert %d of %s is missing, or differs from the first in type or shape", i, name)
			}
			matrices[i] = a
		}
		stacked[name] = array.Stack(matrices)
	}
	return stacked, nil
}
