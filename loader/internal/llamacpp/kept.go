package llamacpp

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"

	"github.com/wick/wick/internal/tokenizerfile"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/tokenizer"
)

// Wick's own keys keep what GGUF has no others for, so that saving loses no setting. Other programs pass over them.
const (
	keptKey          = "wick.settings"  // a JSON object that has, by the name of a settings file, more of its keys
	keptTokenizerKey = "wick.tokenizer" // tokenizer.json, if the vocabulary's keys do not amount to it
)

// withKept adds what was kept of a file to the contents that GGUF's keys give it, which may be nil.
func (m *Model) withKept(name string, contents any) (any, error) {
	f := m.fields("")
	var files object
	if json.Unmarshal([]byte(gguf.Get(f, keptKey, "{}")), &files) != nil {
		f.Fail(keptKey, "is not a JSON object")
	}
	given, isObject := contents.(object)
	if kept, ok := files[name].(object); ok && isObject {
		maps.Copy(given, kept)
	} else if contents == nil {
		contents = files[name]
	}
	return contents, f.Err
}

// The keys of tokenizer_config.json that tokenizer.json has no place for.
const (
	splitKey  = "split_special_tokens"
	sideKey   = "truncation_side"
	cleanKey  = "clean_up_tokenization_spaces"
	alwaysKey = cleanKey + "_for_bpe_even_though_it_will_corrupt_output"
)

// switches returns those of them that a tokenizer has turned on.
func switches(file *tokenizerfile.File) object {
	on := object{}
	if file.SplitSpecialTokens {
		on[splitKey] = true
	}
	if file.KeepsEnd {
		on[sideKey] = "left"
	}
	if file.CleanUpSpaces {
		on[cleanKey], on[alwaysKey] = true, true
	}
	return on
}

// keptTokenizer builds the tokenizer that a file holds whole.
func (m *Model) keptTokenizer() (*tokenizer.Tokenizer, error) {
	f := m.fields("")
	data, config := gguf.Get(f, keptTokenizerKey, ""), object{}
	if _, err := m.withKept(tokenizerConfigFile, config); err != nil || f.Err != nil {
		return nil, cmp.Or(err, f.Err)
	}
	return tokenizer.Load(func(name string) ([]byte, error) {
		switch name {
		case "tokenizer.json":
			return []byte(data), nil
		case tokenizerConfigFile:
			return json.Marshal(only(config, splitKey, sideKey, cleanKey, alwaysKey))
		}
		return nil, fs.ErrNotExist
	}, nil)
}

func (e *exporter) keep(file string, keys object) {
	if len(keys) > 0 {
		e.kept[file] = keys
	}
}

// only returns some of the keys of a file.
func only(file object, keys ...string) object {
	some := object{}
	for _, key := range keys {
		if value, ok := file[key]; ok {
			some[key] = value
		}
	}
	return some
}

// without returns the keys of a file that another lacks.
func without(file, other object) object {
	rest := object{}
	for key, value := range file {
		if _, ok := other[key]; !ok {
			rest[key] = value
		}
	}
	return rest
}

// writeKept comes last. It leaves out what GGUF's keys say, so that an edit of those has its effect.
func (e *exporter) writeKept(source Source) error {
	generation, err := e.generationConfig()
	if err != nil {
		return err
	}
	if e.arch.encoder {
		var config object
		_ = json.Unmarshal(source.Config, &config) // readSettings has parsed it
		e.keep("config.json", only(config, "architectures", "problem_type", "output_hidden_states", "tokenizer_class",
			"sentence_transformers", "sbert_ce_default_activation_function"))
	} else {
		e.keep("generation_config.json", without(source.Text.Generation, generation))
	}
	if err := e.keepTokenizerConfig(source.Text); err != nil {
		return err
	}
	data, err := json.Marshal(e.kept)
	e.Metadata[keptKey] = string(data)
	return err
}

func (e *exporter) keepTokenizerConfig(text Text) error {
	given, err := e.tokenizerConfig()
	kept := without(text.Config, given)
	delete(kept, "added_tokens_decoder") // The vocabulary has them.
	for role := range specialRoles {
		if given[role] != nil && text.Special[role] == "" { // GGUF needs some that a template must not see.
			kept[role] = nil
		}
	}
	for role, token := range text.Special {
		if given[role] != token {
			kept[role] = token
		}
	}
	maps.Copy(kept, switches(text.File))
	e.keep(tokenizerConfigFile, kept)
	return err
}
