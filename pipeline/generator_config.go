package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline/internal/sample"
)

// generationConfig holds all that generation_config.json says about the tokens of an answer.
type generationConfig struct {
	loader.GenerationConfig
	generationRules
}

// generationRules are the keys that the loader does not read.
type generationRules struct {
	sample.Rules
	beamConfig
	StopStrings stringList `json:"stop_strings"`
	MaxLength   int        `json:"max_length"` // counting the prompt
	MaxTime     *float64   `json:"max_time"`   // in seconds

	DecoderStart *int `json:"decoder_start_token_id"`

	// These ask for ways to decode that Wick lacks.
	BeamGroups   int      `json:"num_beam_groups"`
	Constraints  any      `json:"constraints"`
	ForcedWords  any      `json:"force_words_ids"`
	PenaltyAlpha float64  `json:"penalty_alpha"`
	DoLaLayers   any      `json:"dola_layers"`
	Guidance     *float64 `json:"guidance_scale"`
	Watermark    any      `json:"watermarking_config"`
	TokenHealing bool     `json:"token_healing"`
}

func (r *resources) generationConfig(ctx context.Context) (c generationConfig, err error) {
	if c.GenerationConfig, err = r.checkpoint.GenerationConfig(ctx); err != nil {
		return c, err
	}
	file := "generation_config.json"
	if err = r.readJSON(ctx, file, &c.generationRules); errors.Is(err, fs.ErrNotExist) {
		file = "config.json" // where older checkpoints keep these settings
		err = r.readJSON(ctx, file, &c.generationRules)
		const writtenUnasked = 20 // transformers' own default, which its older versions saved with every model
		if c.MaxLength == writtenUnasked {
			c.MaxLength = 0
		}
	}
	if err != nil {
		return c, err
	}
	c.StopStrings = slices.DeleteFunc(c.StopStrings, func(stop string) bool { return stop == "" })
	if key, feature := c.unsupported(); key != "" {
		return c, fmt.Errorf("%s: %w: %s in %s asks for %s; remove the key from a copy of the model",
			r.checkpoint.Name(), errors.ErrUnsupported, key, file, feature)
	}
	return c, nil
}

// unsupported returns the first key, if any, with which transformers would decode in a way that Wick cannot.
func (c *generationConfig) unsupported() (key, feature string) {
	switch {
	case c.Constraints != nil:
		return "constraints", "constrained beam search"
	case c.ForcedWords != nil:
		return "force_words_ids", "constrained beam search"
	case c.Beams > 1 && c.BeamGroups > 1:
		return "num_beam_groups", "diverse beam search"
	case c.Beams > 1 && c.Sample:
		return "num_beams", "beam search that samples, since do_sample is on"
	case c.DoLaLayers != nil:
		return "dola_layers", "decoding by contrasting layers"
	case c.PenaltyAlpha > 0 && c.Beams <= 1 && !c.Sample && (c.TopK == nil || *c.TopK > 1):
		return "penalty_alpha", "contrastive search"
	case valueOr(c.Guidance, 1) != 1:
		return "guidance_scale", "classifier-free guidance"
	case c.Watermark != nil:
		return "watermarking_config", "a watermark"
	case c.TokenHealing:
		return "token_healing", "token healing"
	}
	return "", ""
}

// stringList is a string, or a list of them.
type stringList []string

func (l *stringList) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(l))
}
