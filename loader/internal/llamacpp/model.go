package llamacpp

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// Model is the contents of a GGUF file, or of all the parts of a split one.
type Model struct {
	Metadata gguf.Metadata
	Arrays   array.Set // under GGUF's names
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
		return nil, nil, fmt.Errorf("this is a LoRA adapter and not a model; adapters are read in PEFT's layout")
	}
	name := gguf.Get(general, "architecture", "")
	arch, err := findArchitecture(name)
	return arch, m.fields(name + "."), err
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
	case "tokenizer_config.json":
		contents, err = m.tokenizerConfig()
	case "modules.json", poolingFolder + "/config.json":
		contents, err = m.poolingFile(name)
	default:
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, err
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
	s := readShape(fields)
	if fields.Err != nil {
		return nil, fields.Err
	}
	weights := array.Set{}
	for name, a := range m.Arrays {
		if slices.Contains(ConfigTensors, name) {
			continue
		}
		translated, ok := arch.toTransformers(name)
		if !ok {
			return nil, fmt.Errorf("the tensor %.80q has no place in a %s model as Wick runs it", name, arch.name)
		}
		if weights[translated], err = arch.relayout(name, a, s.HeadDim, false); err != nil {
			return nil, err
		}
	}
	if arch.name == "bert" {
		return weights, m.completeBERT(arch, weights)
	}
	return weights, nil
}

// completeBERT restores what GGUF drops: dimensions of size 1 and, from DistilBERT, the token types.
func (m *Model) completeBERT(arch *architecture, weights array.Set) error {
	types := arch.top["token_types"] + ".weight"
	if norm := m.Arrays["token_embd_norm.weight"]; !m.has("token_types.weight") && norm.IsReal() {
		if m.has("cls.output.weight") {
			return fmt.Errorf("GGUF does not record the activation of DistilBERT's classifier; use the safetensors model")
		}
		weights[types] = norm.Edit(dtype.F32, func(_ int, values []float32) { clear(values) })
	}
	for _, name := range []string{types, "classifier.weight"} {
		if a := weights[name]; len(a.Shape) == 1 {
			weights[name] = a.Reshape(1, a.Shape[0])
		}
	}
	return nil
}

const poolingFolder = "1_Pooling"

// poolingModes are sentence-transformers' older and newer settings, in the order of GGUF's pooling types 1 to 3.
var poolingModes = []struct{ flag, name string }{
	{"pooling_mode_mean_tokens", "mean"}, {"pooling_mode_cls_token", "cls"}, {"pooling_mode_lasttoken", "lasttoken"},
}

// poolingFile returns a file of sentence-transformers. Embeddings are normalised, as llama.cpp's are by default.
func (m *Model) poolingFile(name string) (any, error) {
	_, fields, err := m.architecture()
	if err != nil {
		return nil, err
	}
	pooling := fields.Int("pooling_type", 0)
	if pooling < 1 || pooling > len(poolingModes) {
		return nil, fs.ErrNotExist
	}
	if name == "modules.json" {
		const kind = "sentence_transformers.models."
		return []object{
			{"idx": 0, "name": "0", "path": "", "type": kind + "Transformer"},
			{"idx": 1, "name": "1", "path": poolingFolder, "type": kind + "Pooling"},
			{"idx": 2, "name": "2", "path": "2_Normalize", "type": kind + "Normalize"},
		}, nil
	}
	config := object{"word_embedding_dimension": fields.Size("embedding_length")}
	for i, mode := range poolingModes {
		config[mode.flag] = i+1 == pooling
	}
	return config, fields.Err
}
