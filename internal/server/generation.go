package server

import (
	"encoding/json"
	"math/rand/v2"
	"slices"

	"github.com/wick/wick/pipeline"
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
}

func (g *generation) shared() *generation { return g }

type responseFormat struct {
	Type       string `json:"type"`
	JSONSchema struct {
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

type options = []pipeline.GenerateOption

// with adds an option if its parameter was given.
func with[T any](opts options, value *T, option func(T) pipeline.GenerateOption) options {
	if value == nil {
		return opts
	}
	return append(opts, option(*value))
}

// answerOptions returns the options of each of the n answers to a prompt: the given ones, and the shared ones.
func (g *generation) answerOptions(opts options) ([]options, error) {
	n := 1
	if g.N != nil {
		n = *g.N
	}
	if n < 1 || n > maxChoices {
		return nil, badParam("n", "must be from 1 to %d, not %d", maxChoices, n)
	}
	if len(g.Stop) > maxStops {
		return nil, checkCount("stop", len(g.Stop), maxStops)
	}
	opts = with(opts, g.MaxTokens, pipeline.MaxTokens)
	opts = with(opts, g.Temperature, pipeline.Temperature)
	opts = with(opts, g.TopP, pipeline.TopP)
	opts = with(opts, g.TopK, func(k int) pipeline.GenerateOption { return pipeline.TopK(max(k, 0)) }) // -1 is off
	opts = with(opts, g.MinP, pipeline.MinP)
	opts = with(opts, g.FrequencyPenalty, pipeline.FrequencyPenalty)
	opts = with(opts, g.PresencePenalty, pipeline.PresencePenalty)
	opts = with(opts, g.RepetitionPenalty, pipeline.RepetitionPenalty)
	opts = append(opts, pipeline.LogitBias(g.LogitBias), pipeline.Stop(slices.DeleteFunc(g.Stop, func(s string) bool { return s == "" })...))
	if g.IgnoreEOS {
		opts = append(opts, pipeline.StopIDs())
	}

	switch format := g.ResponseFormat; {
	case format == nil || format.Type == "text":
	case format.Type == "json_object":
		opts = append(opts, pipeline.JSONObject())
	case format.Type != "json_schema":
		return nil, badParam("response_format.type", "must be text, json_object or json_schema, not %.40q", format.Type)
	case isNull(format.JSONSchema.Schema):
		return nil, badParam("response_format.json_schema.schema", "is missing")
	default:
		opts = append(opts, pipeline.JSONSchema(format.JSONSchema.Schema))
	}

	seed := rand.Uint64()
	if g.Seed != nil {
		seed = uint64(*g.Seed)
	}
	choices := make([]options, n)
	for i := range choices {
		// The first has the seed itself. The stride keeps the others apart from those of neighbouring seeds.
		choices[i] = append(slices.Clip(opts), pipeline.Seed(seed+uint64(i)<<40))
	}
	return choices, nil
}

func logProbsOption(param string, top int) (pipeline.GenerateOption, error) {
	if top < 0 || top > maxTopLogProbs {
		return nil, badParam(param, "must be from 0 to %d, not %d", maxTopLogProbs, top)
	}
	return pipeline.LogProbs(top), nil
}
