package llamacpp

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	embeddingName = "token_embd.weight"
	headName      = "output.weight"
)

// A layout lists a family's weights.
type layout struct {
	top    modules // those outside the layers
	layers string  // what comes before a layer's number in transformers; in GGUF it is "blk."
	layer  modules
	// parameters are the tensors of a layer that are no module's weight or bias on one side or the other. They are
	// listed by their whole names on both.
	parameters modules

	stacks   []stack           // in place of the layers, in an encoder-decoder
	synonyms *strings.Replacer // or nil; turns transformers' other names for a weight into the one that is listed
}

// modules are listed by their names in GGUF. Both sides add ".weight" or ".bias" to a module's name.
type modules map[string]module

type module struct {
	name string // in transformers
	role role
}

// withLayer returns a layout whose layers have more modules, or other ones under the same names in GGUF.
func (l layout) withLayer(more modules) layout {
	l.layer = maps.Clone(l.layer)
	maps.Copy(l.layer, more)
	return l
}

// withTop returns a layout that has more modules outside its layers.
func (l layout) withTop(more modules) layout {
	l.top = maps.Clone(l.top)
	maps.Copy(l.top, more)
	return l
}

// withParameters returns a layout whose layers have more parameters.
func (l layout) withParameters(more modules) layout {
	all := modules{}
	maps.Copy(all, l.parameters)
	maps.Copy(all, more)
	l.parameters = all
	return l
}

var (
	inLayer  = regexp.MustCompile(`^(?:blk|layers)\.(\d+)\.(.+)$`)
	ggufName = regexp.MustCompile(`^(?:blk\.(\d+)\.)?(.+)\.(weight|bias)$`)
	// Checkpoints differ in what they put before the names.
	modelPrefix = regexp.MustCompile(
		`^((language_model|text_model|model|transformer|bert|deberta|distilbert|mpnet|roberta)\.)*`)
	ordinaryName = regexp.MustCompile(
		`^(?:(?:layers|h|encoder\.layer)\.(\d+)\.)?(.+)\.(weight|weight_t|bias|gamma|beta)$`)
)

func bare(name string) string { return modelPrefix.ReplaceAllString(name, "") }

// toTransformers translates a GGUF name.
func (l layout) toTransformers(name string) (string, bool) {
	if translated, ok := l.inStacks(name, false); ok {
		return translated, true
	}
	if match := inLayer.FindStringSubmatch(name); match != nil && l.parameters[match[2]].name != "" {
		return l.layers + match[1] + "." + l.parameters[match[2]].name, true
	}
	match := ggufName.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	layer, kind := match[1], match[3]
	if layer == "" {
		module, ok := l.top[match[2]]
		return module.name + "." + kind, ok
	}
	module, ok := l.layer[match[2]]
	name = l.layers + layer + "." + module.name + "." + kind
	if conv1D.MatchString(name) {
		name += transposedSuffix
	}
	return name, ok
}

// toGGUF translates a transformers name.
func (l layout) toGGUF(name string) (string, bool) {
	if l.synonyms != nil {
		name = l.synonyms.Replace(name)
	}
	if translated, ok := l.inStacks(name, true); ok {
		return translated, true
	}
	if match := inLayer.FindStringSubmatch(bare(name)); match != nil {
		for translated, parameter := range l.parameters {
			if parameter.name == match[2] {
				return "blk." + match[1] + "." + translated, true
			}
		}
	}
	match := ordinaryName.FindStringSubmatch(bare(name))
	if match == nil {
		return "", false
	}
	table, prefix, suffix := l.top, "", ".weight"
	if match[1] != "" {
		table, prefix = l.layer, "blk."+match[1]+"."
	}
	if slices.Contains([]string{"bias", "beta"}, match[3]) {
		suffix = ".bias"
	}
	for translated, module := range table {
		if bare(module.name) == match[2] {
			return prefix + translated + suffix, true
		}
	}
	return "", false
}
