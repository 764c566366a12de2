package llamacpp

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

const (
	modulesFile   = "modules.json"
	poolingFolder = "1_Pooling"
	poolingFile   = poolingFolder + "/config.json"
	modulePrefix  = "sentence_transformers.models."
)

// poolingModes are sentence-transformers' older and newer settings, for the pooling types from meanPooling on.
var poolingModes = []struct{ flag, name string }{
	{"pooling_mode_mean_tokens", "mean"}, {"pooling_mode_cls_token", "cls"}, {"pooling_mode_lasttoken", "lasttoken"},
}

// sentenceFile returns a file of sentence-transformers, or nil. Embeddings are normalised, as llama.cpp's are by
// default, unless Ollama's key says otherwise.
func (m *Model) sentenceFile(name string) (any, error) {
	switch {
	case m.isPromptedReranker():
		return rerankerFile(name), nil
	case name != modulesFile && name != poolingFile:
		return m.denseFile(name), nil
	}
	_, fields, err := m.architecture()
	if err != nil {
		return nil, err
	}
	pooling := fields.Int("pooling_type", 0)
	if pooling < meanPooling || pooling > lastPooling {
		return nil, fields.Err
	}
	if name == modulesFile {
		modules := []object{
			{"idx": 0, "name": "0", "path": "", "type": modulePrefix + "Transformer"},
			{"idx": 1, "name": "1", "path": poolingFolder, "type": modulePrefix + "Pooling"},
		}
		add := func(class, folder string) {
			i, kind := len(modules), modulePrefix+class
			modules = append(modules, object{"idx": i, "name": fmt.Sprint(i), "path": folder, "type": kind})
		}
		for _, name := range slices.Sorted(maps.Keys(denseModules)) {
			if m.has(name + ".weight") {
				add("Dense", denseModules[name])
			}
		}
		if gguf.Get(fields, "normalize_embeddings", true) {
			add("Normalize", fmt.Sprint(len(modules), "_Normalize"))
		}
		return modules, fields.Err
	}
	config := object{"word_embedding_dimension": fields.Size("embedding_length")}
	for i, mode := range poolingModes {
		config[mode.flag] = meanPooling+i == pooling
	}
	return config, fields.Err
}

// denseModules has the folder of each linear layer that may follow the pooling, by its name in GGUF.
var denseModules = map[string]string{"dense_2": "2_Dense", "dense_3": "3_Dense"}

// denseFile returns the settings of one of them, or nil.
func (m *Model) denseFile(name string) any {
	for module, folder := range denseModules {
		if a := m.Arrays[module+".weight"]; name == folder+"/config.json" && a.IsMatrix() {
			return object{
				"in_features": a.Shape[1], "out_features": a.Shape[0], "bias": m.has(module + ".bias"),
				"activation_function": "torch.nn.Identity",
			}
		}
	}
	return nil
}

// Sentence is what sentence-transformers' files say of a model. A map is nil if its file is absent.
type Sentence struct {
	Modules     []string // their classes, such as "Pooling"
	Model       object   // config_sentence_transformers.json
	Transformer object   // sentence_bert_config.json
	Pooling     object   // the config.json of that module
}

func (e *exporter) writeSentence(s Sentence) error {
	for _, class := range s.Modules {
		if !slices.Contains([]string{"Transformer", "Pooling", "Normalize", "Dropout"}, class) {
			return cannotExpress("the " + class + " stage")
		}
	}
	if name, _ := s.Transformer["tokenizer_name_or_path"].(string); name != "" {
		return cannotExpress("tokenizer_name_or_path")
	}
	e.keep("config_sentence_transformers.json", s.Model)
	e.keep("sentence_bert_config.json", s.Transformer)
	if s.Pooling == nil {
		if len(s.Modules) > 0 { // a cross-encoder
			e.kept[modulesFile] = []object{{"idx": 0, "name": "0", "path": "", "type": modulePrefix + "Transformer"}}
		}
		return nil
	}
	kind := poolingType(s.Pooling)
	if kind == 0 {
		return cannotExpress("pooling by anything but one of the mean, the first token and the last")
	}
	e.set("pooling_type", kind)
	e.set("normalize_embeddings", slices.Contains(s.Modules, "Normalize"))
	e.keep(poolingFile, only(s.Pooling, "include_prompt"))
	return nil
}

// poolingType returns the value of pooling_type for a pooling module's settings, or 0 if there is none.
func poolingType(config object) int {
	var modes []any
	switch named := config["pooling_mode"].(type) {
	case string:
		modes = []any{named}
	case []any:
		modes = named
	default:
		for key, on := range config {
			if strings.HasPrefix(key, "pooling_mode_") && on == true {
				modes = append(modes, key)
			}
		}
	}
	if len(modes) == 0 {
		return meanPooling
	}
	for i, mode := range poolingModes {
		if len(modes) == 1 && (modes[0] == mode.name || modes[0] == mode.flag) {
			return meanPooling + i
		}
	}
	return 0
}
