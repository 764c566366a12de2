package loader

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
)

// GenerationConfig holds a model's own defaults for generating text. A nil field is one that it leaves unsaid,
// except that a model that samples and names no top_k has 50, as in transformers.
type GenerationConfig struct {
	// StopIDs are the tokens that end an answer, in ascending order: all those that generation_config.json,
	// config.json and the tokenizer's settings name.
	StopIDs []int `json:"-"`

	// Sample is do_sample. Without it transformers decodes greedily, whatever the temperature.
	Sample            bool     `json:"do_sample"`
	Temperature       *float64 `json:"temperature"`
	TopK              *int     `json:"top_k"`
	TopP              *float64 `json:"top_p"`
	MinP              *float64 `json:"min_p"`
	RepetitionPenalty *float64 `json:"repetition_penalty"`
	MaxNewTokens      *int     `json:"max_new_tokens"`
}

// GenerationConfig returns the model's defaults for generating text.
func (c *Checkpoint) GenerationConfig(ctx context.Context) (GenerationConfig, error) {
	var model, generation struct {
		GenerationConfig
		EOS  idList `json:"eos_token_id"`
		Text struct {
			EOS idList `json:"eos_token_id"`
		} `json:"text_config"`
	}
	if err := optional(c.readJSON(ctx, configFile, &model)); err != nil {
		return GenerationConfig{}, err
	}
	if err := c.readJSON(ctx, "generation_config.json", &generation); errors.Is(err, fs.ErrNotExist) {
		generation = model // older checkpoints keep these settings in config.json
	} else if err != nil {
		return GenerationConfig{}, err
	}
	tokenizerEOS, err := c.tokenizerEOS(ctx)
	if optional(err) != nil {
		return GenerationConfig{}, err
	}
	stops := slices.Concat(generation.EOS, model.EOS, model.Text.EOS, tokenizerEOS)
	slices.Sort(stops)
	generation.StopIDs = slices.Compact(slices.DeleteFunc(stops, func(id int) bool { return id < 0 }))
	if generation.Sample && generation.TopK == nil {
		generation.TopK = new(50)
	}
	return generation.GenerationConfig, nil
}

func (c *Checkpoint) tokenizerEOS(ctx context.Context) ([]int, error) {
	settings, err := c.tokenizerSettings(ctx)
	if err != nil || settings.special["eos_token"] == "" {
		return nil, err
	}
	t, err := c.Tokenizer(ctx)
	if err != nil {
		return nil, err
	}
	if id, ok := t.ID(settings.special["eos_token"]); ok {
		return []int{id}, nil
	}
	return nil, nil
}

// idList is a number, a list of numbers or null.
type idList []int

func (l *idList) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && data[0] != 'n' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]int)(l))
}
