package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/wick/wick/pipeline/internal/speech"
)

// readFeatureSettings reads the settings of a model's feature extractor, if it has any, and returns their file's name.
// transformers saves them inside the processor's, and used to save them apart.
func (r *resources) readFeatureSettings(ctx context.Context, into any) (file string, err error) {
	var processor struct {
		Extractor json.RawMessage `json:"feature_extractor"`
		Audio     json.RawMessage `json:"audio_processor"`
	}
	file = "processor_config.json"
	if err := r.readSettings(ctx, file, &processor); err != nil {
		return file, err
	}
	for _, nested := range []json.RawMessage{processor.Extractor, processor.Audio} {
		if nested != nil && string(nested) != "null" {
			return file, r.inFile(file, json.Unmarshal(nested, into))
		}
	}
	file = "preprocessor_config.json"
	return file, r.readSettings(ctx, file, into)
}

// inFile says which of the model's files an error, if there is one, lies in.
func (r *resources) inFile(file string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", r.checkpoint.Name(), file, err)
}

func (r *resources) speechFeatures(ctx context.Context) (features speech.Features, err error) {
	file, err := r.readFeatureSettings(ctx, &features)
	return features, cmp.Or(err, r.inFile(file, features.Check()))
}

func (r *resources) speechRules(ctx context.Context) (rules speech.Rules, err error) {
	general, err := r.generationConfig(ctx)
	if err != nil {
		return rules, err
	}
	if err := checkBeams(general.settings()); err != nil && general.Beams > 1 {
		return rules, r.inFile("num_beams and length_penalty", err)
	}
	if err = r.readJSON(ctx, "generation_config.json", &rules); errors.Is(err, fs.ErrNotExist) {
		rules = speech.DefaultRules()
		err = r.readJSON(ctx, "config.json", &rules) // where older checkpoints keep them
	}
	var config struct {
		Forced      [][2]*int `json:"forced_decoder_ids"` // the one key that transformers looks for in both
		FilterWidth *int      `json:"median_filter_width"`
	}
	err = cmp.Or(err, r.readJSON(ctx, "config.json", &config))
	if rules.FilterWidth = config.FilterWidth; rules.Forced == nil {
		rules.Forced = config.Forced
	}
	rules.MaxLength, rules.StopStrings, rules.Search = general.MaxLength, general.StopStrings, general.settings()
	rules.MaxTime = time.Duration(valueOr(general.MaxTime, 0) * float64(time.Second))
	return rules, err
}
