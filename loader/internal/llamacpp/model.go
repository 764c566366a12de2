package llamacpp

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// Model is the contents of a GGUF file, or of all the parts of a split one.
type Model struct {
	Metadata gguf.Metadata
	Arrays   array.Set // under GGUF's names
}

// NewModel returns the model that a file holds, having mended what Ollama's converter does differently and taken fused
// projections apart. It changes its arguments.
func NewModel(metadata gguf.Metadata, arrays array.Set) (*Model, error) {
	m := &Model{Metadata: metadata, Arrays: arrays}
	m.repairOllama()
	return m, m.splitFused()
}

// repairOllama mends the files of Ollama's library, which has a converter of its own, as Ollama does on loading them.
func (m *Model) repairOllama() {
	if arch := m.statedArchitecture(); arch.repair != nil {
		arch.repair(m)
	}
}

// statedArchitecture is for the tokenizer's sake, which is of use under any architecture. An unknown one has no quirks.
func (m *Model) statedArchitecture() *architecture {
	name, _ := m.Metadata["general.architecture"].(string)
	return cmp.Or(architectures[name], &architecture{})
}

func (m *Model) setDefault(key string, value any) {
	if m.Metadata[key] == nil && value != nil {
		m.Metadata[key] = value
	}
}

func (m *Model) fields(prefix string) *gguf.Fields {
	return &gguf.Fields{Metadata: m.Metadata, Prefix: prefix}
}

func (m *Model) has(name string) bool {
	_, ok := m.Arrays[name]
	return ok
}

// architecture returns the model's architecture, and the metadata under its name.
func (m *Model) architecture() (*architecture, *gguf.Fields, error) {
	general := m.fields("general.")
	if gguf.Get(general, "type", "") == "adapter" {
		return nil, nil, gguf.Unsupported("this is a LoRA adapter and not a model; adapters are read in PEFT's layout")
	}
	name := gguf.Get(general, "architecture", "")
	arch, err := findArchitecture(name)
	return arch, m.fields(name + "."), err
}

// height returns the number of rows of a matrix, or 1 for any other tensor or none.
func (m *Model) height(name string) int {
	if a := m.Arrays[name]; a.IsMatrix() {
		return a.Shape[0]
	}
	return 1
}

// object is a JSON object.
type object = map[string]any

// File returns one of the settings files that the model would have in transformers' layout, or fs.ErrNotExist.
func (m *Model) File(name string) ([]byte, error) {
	var contents any
	var err error
	switch name {
	case "config.json":
		contents, err = m.config()
	case "generation_config.json":
		contents, err = m.generationConfig()
	case tokenizerConfigFile:
		contents, err = m.tokenizerConfig()
	default:
		contents, err = m.sentenceFile(name)
	}
	if err != nil {
		return nil, err
	}
	if contents, err = m.withKept(name, contents); err != nil {
		return nil, err
	}
	if contents == nil {
		return nil, fs.ErrNotExist
	}
	return json.Marshal(contents)
}

// Weights returns the tensors under transformers' names and layouts. One that it does not know is an error, because
// the model would be wrong without it.
func (m *Model) Weights() (array.Set, error) {
	arch, fields, err := m.architecture()
	if err != nil {
		return nil, err
	}
	s := arch.readShape(fields)
	if fields.Err != nil {
		return nil, fields.Err
	}
	rearranged := &Model{Metadata: m.Metadata, Arrays: maps.Clone(m.Arrays)}
	if err := arch.convertAll(rearranged, false); err != nil {
		return nil, err
	}
	weights := array.Set{}
	for name, a := range rearranged.Arrays {
		if slices.Contains(ConfigTensors, name) {
			continue
		}
		translated, ok := arch.weights.toTransformers(name)
		if !ok {
			return nil, gguf.Unsupported("the tensor %.80q has no place in a %s model as Wick runs it", name, arch.name)
		}
		if weights[translated], err = arch.convert(name, a, s.HeadDim, false); err != nil {
			return nil, err
		}
	}
	if arch.complete != nil {
		return weights, arch.complete(m, weights)
	}
	return weights, nil
}
