// Package llamacpp translates between llama.cpp's conventions and those of transformers: the names and layouts of
// weights, the metadata that stands for config.json and the tokenizer, and the mixes of quantised types.
package llamacpp

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// An architecture is a value of general.architecture: all that sets a family's GGUF files apart. Each has a file.
type architecture struct {
	name      string
	modelType string // in config.json
	class     string // of transformers
	encoder   bool   // tokens see later ones

	weights layout
	// relayout, if not nil, converts the weight with a GGUF name from one side's arrangement to the other's.
	relayout func(name string, a array.Array, headDim int, toGGUF bool) (array.Array, error)
	// rearrange, if not nil, does the same where that takes the metadata or several tensors at once. It works on the
	// whole of m.Arrays, under GGUF's names, and is the step nearest to the file.
	rearrange func(m *Model, f *gguf.Fields, toGGUF bool) error
	// obeys names the keys, of GGUF and of config.json, that it implements and the other architectures refuse. A size
	// among them, such as attention.head_count_kv, may differ between layers.
	obeys []string

	// read adds to config.json what the metadata and the tensors say.
	read              func(m *Model, config object, f *gguf.Fields, s shape) error
	repair            func(m *Model)                          // if not nil, mends the files of Ollama's converter
	complete          func(m *Model, weights array.Set) error // if not nil, restores the weights that GGUF drops
	trimsAfterControl bool                                    // SentencePiece drops the spaces after a control token
	singleSeparator   bool                                    // in a pair, whatever the file says
	ownTokenizerModel bool                                    // llama.cpp has a BPE of this name, to be used in SentencePiece's place

	// sources are the values of model_type that are written as this architecture.
	sources map[string]source
	// write adds the metadata beyond the sizes, once the tensors are in place.
	write func(e *exporter) error
}

// A source gives the keys of a config.json the names of settings, and returns transformers' defaults. The default
// activation is the only one that llama.cpp has for the model.
type source func(fields rawObject) (settings, error)

var (
	architectures = map[string]*architecture{} // by name
	exportable    = map[string]*architecture{} // by model_type
)

func register(a *architecture) {
	architectures[a.name] = a
	for modelType := range a.sources {
		exportable[modelType] = a
		declareRoles(modelType, a.weights)
	}
}

func findArchitecture(name string) (*architecture, error) {
	if a, ok := architectures[name]; ok {
		return a, nil
	}
	return nil, gguf.Unsupported("the architecture %.40q is not supported in GGUF; those that are: %s",
		name, listNames(architectures))
}

func listNames(table map[string]*architecture) string {
	return strings.Join(slices.Sorted(maps.Keys(table)), ", ")
}

func (a *architecture) convertAll(m *Model, toGGUF bool) error {
	if a.rearrange == nil {
		return nil
	}
	f := m.fields(a.name + ".")
	err := a.rearrange(m, f, toGGUF)
	return cmp.Or(f.Err, err)
}

func (a *architecture) convert(name string, weight array.Array, headDim int, toGGUF bool) (array.Array, error) {
	if a.relayout == nil {
		return weight, nil
	}
	return a.relayout(name, weight, headDim, toGGUF)
}
