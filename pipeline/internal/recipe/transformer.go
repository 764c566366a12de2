package recipe

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/wick/wick/internal/sentenceconfig"
	"github.com/wick/wick/loader"
)

// transformerSettings is sentence_bert_config.json.
type transformerSettings struct {
	sentenceconfig.Overrides
	Task       string `json:"transformer_task"`
	Modalities map[string]struct {
		Method string `json:"method"`
		Output any    `json:"method_output_name"`
		Format string `json:"format"`
	} `json:"modality_config"`
	Feature string `json:"module_output_name"`

	OtherTokenizer string  `json:"tokenizer_name_or_path"`
	Lowercase      bool    `json:"do_lower_case"`
	MaxLength      float64 `json:"max_seq_length"`
	QueryLength    int     `json:"query_length"`
	DocumentLength int     `json:"document_length"`
	QueryExpansion any     `json:"query_expansion"`
	Processing     struct {
		Text, Common sentenceconfig.Arguments
		Chat         map[string]any `json:"chat_template"`
	} `json:"processing_kwargs"`
}

// otherWeights are the arguments with which transformers would load other weights than the usual ones.
var otherWeights = []string{
	"variant", "gguf_file", "key_mapping", "quantization_config", "load_in_4bit", "load_in_8bit",
}

func (r *Recipe) readTransformer(ctx context.Context, c *loader.Checkpoint) error {
	var s transformerSettings
	if err := sentenceconfig.Read(ctx, c, &s); err != nil {
		return err
	}
	if err := cmp.Or(r.overrideConfig(s.Config), r.chooseOutput(s), s.checkWeights()); err != nil {
		return fmt.Errorf("%s: sentence_bert_config.json: %w", c.Name(), err)
	}
	var err error
	files := c
	if s.OtherTokenizer != "" {
		if files, err = loader.Open(ctx, s.OtherTokenizer); err != nil {
			return fmt.Errorf("%s: tokenizer_name_or_path: %w", c.Name(), err)
		}
		defer files.Close()
	}
	if _, chats := s.Modalities["message"]; chats {
		if r.Chat, err = readChat(ctx, files, r.kind, s.Processing.Chat); err != nil {
			return fmt.Errorf("%s: the modality message: %w", c.Name(), err)
		}
	}
	r.Text, err = readText(ctx, files, r.Config, s)
	return err
}

func (r *Recipe) overrideConfig(overrides sentenceconfig.Arguments) (err error) {
	if len(overrides) == 0 {
		return nil
	}
	var config sentenceconfig.Arguments
	if err := json.Unmarshal(r.Config, &config); err != nil {
		return err
	}
	r.Config, err = json.Marshal(merged(config, overrides))
	return err
}

func (r *Recipe) chooseOutput(s transformerSettings) error {
	switch s.Task {
	case "", "feature-extraction":
		r.Head = NoHead
	case "sequence-classification":
		r.Head = TextHead
	case "text-generation":
		r.Head = LanguageHead
	default:
		return unsupported("the transformer_task %q", s.Task)
	}
	var config struct {
		OffersLayers bool `json:"output_hidden_states"`
	}
	_ = json.Unmarshal(r.Config, &config) // What is not true asks for nothing.
	r.output = defaultOutput(r.Head)
	r.output.offersLayers = config.OffersLayers && r.Head == NoHead
	if s.Modalities == nil {
		return nil
	}
	text, chats := s.Modalities["message"]
	if !chats {
		text = s.Modalities["text"]
	} else if text.Format != "flat" {
		return unsupported("the modality message in the format %q, not flat", text.Format)
	}
	if text.Method != "forward" {
		return unsupported("a modality_config whose method for text is %q, not forward", text.Method)
	}
	r.output.feature = cmp.Or(s.Feature, r.output.feature)
	return r.output.choose(text.Output, r.Head != NoHead)
}

func (s transformerSettings) checkWeights() error {
	for _, key := range otherWeights {
		if value := string(s.Model[key]); value != "" && value != "null" && value != "false" {
			return unsupported("%s in model_kwargs; save the model with the weights that it selects", key)
		}
	}
	return nil
}

// merged returns all the arguments, of which later ones rule.
func merged(sets ...sentenceconfig.Arguments) sentenceconfig.Arguments {
	all := sentenceconfig.Arguments{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}
