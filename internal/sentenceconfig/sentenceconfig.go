// Package sentenceconfig finds the settings of a sentence-transformers model's Transformer module, which concern both
// the tokenizer and the tasks.
package sentenceconfig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// Files are a model's files.
type Files interface {
	Name() string
	ReadFile(ctx context.Context, name string) ([]byte, error)
}

// Arguments are Python's keyword arguments.
type Arguments = map[string]json.RawMessage

// Overrides are the arguments that the module passes to transformers, which rule over the files that it reads.
type Overrides struct {
	Config    Arguments `json:"config_kwargs"`
	Tokenizer Arguments `json:"processor_kwargs"`
	Model     Arguments `json:"model_kwargs"`
}

var (
	families   = []string{"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"}
	olderNames = map[string]string{
		"config_args": "config_kwargs", "tokenizer_args": "processor_kwargs", "model_args": "model_kwargs",
	}
)

// Read decodes sentence_bert_config.json, or the first of its siblings that is not empty, under the keys' current
// names. A model need not have any.
func Read(ctx context.Context, files Files, into any) error {
	for _, family := range families {
		name := "sentence_" + family + "_config.json"
		data, err := files.ReadFile(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		var fields Arguments
		if err = json.Unmarshal(data, &fields); err == nil {
			err = decode(fields, into)
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", files.Name(), name, err)
		}
		if len(fields) > 0 {
			break
		}
	}
	return nil
}

func decode(fields Arguments, into any) error {
	for older, current := range olderNames {
		if value, ok := fields[older]; ok {
			fields[current] = value
		}
	}
	return Decode(fields, into)
}

// Decode sets the fields of a struct that the arguments name.
func Decode(args Arguments, into any) error {
	data, err := json.Marshal(args)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
