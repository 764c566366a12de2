package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// Limits on the lists in a request. The first three are OpenAI's.
const (
	maxChoices     = 128
	maxTopLogProbs = 20
	maxInputs      = 2048
	maxStops       = 16
)

// generation holds the parameters that chat and text completions share. A nil one is left to the model's default.
type generation struct {
	Model            string            `json:"model"`
	N                *int              `json:"n"`
	MaxTokens        *int              `json:"max_tokens"`
	Temperature      *float64          `json:"temperature"`
	TopP             *float64          `json:"top_p"`
	FrequencyPenalty *float64          `json:"frequency_penalty"`
	PresencePenalty  *float64          `json:"presence_penalty"`
	LogitBias        map[int]float64   `json:"logit_bias"`
	Seed             *int64            `json:"seed"`
	Stop             oneOrMany[string] `json:"stop"`
	ResponseFormat   *responseFormat   `json:"response_format"`
	Stream           bool              `json:"stream"`
	StreamOptions    struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	// These are not OpenAI's, and have the names that other servers give them.
	TopK              *int     `json:"top_k"`
	MinP              *float64 `json:"min_p"`
	RepetitionPenalty *float64 `json:"repetition_penalty"`
	IgnoreEOS         bool     `json:"ignore_eos"`

	// What Check makes of them.
	answers int // to each prompt
	options options
}

func (g *generation) shared() *generation { return g }

// responseFormat has its schema where OpenAI puts it or, as llama.cpp's server takes it, beside the type.
type responseFormat struct {
	Type       string      `json:"type"`
	JSONSchema namedSchema `json:"json_schema"`
	namedSchema
}

type namedSchema struct {
	Schema json.RawMessage `json:"schema"`

	// These change nothing: the model does not see a schema, and every schema is enforced.
	Name        string `json:"name"`
	Description string `json:"description"`
	Strict      bool   `json:"strict"`
}

// option returns nil if the format is any text.
func (f *responseFormat) option() (pipeline.GenerateOption, error) {
	schema := f.JSONSchema.Schema
	if api.IsNull(schema) {
		schema = f.Schema
	}
	switch {
	case !slices.Contains([]string{"text", "json_object", "json_schema"}, f.Type):
		return nil, api.BadParam("response_format.type", "must be text, json_object or json_schema, not %.40q", f.Type)
	case !api.IsNull(f.Schema) && !bytes.Equal(f.Schema, schema):
		return nil, api.BadParam("response_format.schema", "differs from json_schema.schema; give one of them")
	case !api.IsNull(schema) && f.Type == "text":
		return nil, api.BadParam("response_format.type", "must be json_schema for the schema to be obeyed")
	case !api.IsNull(schema):
		return pipeline.JSONSchema(schema), nil
	case f.Type == "json_schema":
		return nil, api.BadParam("response_format.json_schema.schema", "is missing")
	case f.Type == "json_object":
		return pipeline.JSONObject(), nil
	}
	return nil, nil
}

type options = []pipeline.GenerateOption

// with adds an option if its parameter was given.
func with[T any](opts options, value *T, option func(T) pipeline.GenerateOption) options {
	if value == nil {
		return opts
	}
	return append(opts, option(*value))
}

// settle checks the shared parameters, and joins their options to the given ones.
func (g *generation) settle(opts options) error {
	if g.answers = *cmp.Or(g.N, new(1)); g.answers < 1 || g.answers > maxChoices {
		return api.BadParam("n", "must be from 1 to %d, not %d", maxChoices, g.answers)
	}
	if len(g.Stop) > maxStops {
		return checkCount("stop", len(g.Stop), maxStops)
	}
	opts = with(opts, g.MaxTokens, pipeline.MaxTokens)
	opts = with(opts, g.Temperature, pipeline.Temperature)
	opts = with(opts, g.TopP, pipeline.TopP)
	opts = with(opts, g.TopK, func(k int) pipeline.GenerateOption { return pipeline.TopK(max(k, 0)) }) // -1 is off
	opts = with(opts, g.MinP, pipeline.MinP)
	opts = with(opts, g.FrequencyPenalty, pipeline.FrequencyPenalty)
	opts = with(opts, g.PresencePenalty, pipeline.PresencePenalty)
	opts = with(opts, g.RepetitionPenalty, pipeline.RepetitionPenalty)
	stops := slices.DeleteFunc(g.Stop, func(s string) bool { return s == "" })
	opts = append(opts, pipeline.LogitBias(g.LogitBias), pipeline.Stop(stops...))
	if g.IgnoreEOS {
		opts = append(opts, pipeline.StopIDs())
	}
	opts = with(opts, g.Seed, func(seed int64) pipeline.GenerateOption { return pipeline.Seed(uint64(seed)) })
	g.options = opts
	if g.ResponseFormat == nil {
		return nil
	}
	format, err := g.ResponseFormat.option()
	if format != nil {
		g.options = append(opts, format)
	}
	return err
}

func logProbsOption(param string, top int) (pipeline.GenerateOption, error) {
	if top < 0 || top > maxTopLogProbs {
		return nil, api.BadParam(param, "must be from 0 to %d, not %d", maxTopLogProbs, top)
	}
	return pipeline.LogProbs(top), nil
}
