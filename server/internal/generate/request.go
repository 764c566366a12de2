// Package generate is the one request for text that every protocol translates its own into, and its answers.
package generate

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// Limits on the lists in a request. MaxTopLogProbs is OpenAI's.
const (
	MaxTopLogProbs = 20
	maxStops       = 16
)

// A Request asks a language model for text. What is nil or empty is left to the model's default.
type Request struct {
	Model     string
	KeepAlive *time.Duration // of a model that is loaded on demand; negative for no end

	// The prompt is a conversation or, without one, texts to continue.
	Messages  []Message
	Continue  bool           // the last message, instead of starting another
	Variables map[string]any // for the chat template
	Context   []int          // tokens that come before the conversation
	Prompts   []pipeline.Input

	Answers   int // to each prompt; 0 means 1
	MaxTokens *int
	UsualMax  int // if positive, stands in for a nil MaxTokens where the model continues its prompt
	Stop      []string
	IgnoreEOS bool
	LogProbs  *int // the number of top tokens to report beside each
	Sampling

	Format Format

	Tools         []Tool
	ToolChoice    pipeline.ToolMode
	CallTool      *string // the one tool that must be called
	ParallelCalls *bool

	Effort        string // as pipeline.ReasoningEffort takes it
	ThoughtBudget *int
}

// Sampling holds the parameters that all protocols name alike, if they have them.
type Sampling struct {
	Temperature       *float64        `json:"temperature"`
	TopP              *float64        `json:"top_p"`
	TopK              *int            `json:"top_k"`
	MinP              *float64        `json:"min_p"`
	FrequencyPenalty  *float64        `json:"frequency_penalty"`
	PresencePenalty   *float64        `json:"presence_penalty"`
	RepetitionPenalty *float64        `json:"repetition_penalty"`
	LogitBias         map[int]float64 `json:"logit_bias"`
	Seed              *int64          `json:"seed"`

	// These have the names that transformers or vLLM gives them.
	Beams         *int     `json:"num_beams"`
	LengthPenalty *float64 `json:"length_penalty"`
	EarlyStopping *bool    `json:"early_stopping"`
	MinTokens     *int     `json:"min_tokens"`
	NoRepeatNGram *int     `json:"no_repeat_ngram_size"`
}

// A Format is the shape of an answer. The zero value is any text.
type Format struct {
	Object bool // any JSON object, unless there is a schema
	Schema json.RawMessage
	Strict *bool // if false, what cannot be enforced is dropped
}

// A Tool is a function that the model may call.
type Tool struct {
	pipeline.Tool
	// If true, the arguments keep to the schema even in a call that is not forced. If false, what cannot be enforced
	// in a forced one is dropped.
	Strict *bool `json:"strict"`
}

// ToolModes has the modes by OpenAI's names.
var ToolModes = map[string]pipeline.ToolMode{
	"auto": pipeline.ToolsAuto, "none": pipeline.ToolsNone, "required": pipeline.ToolsRequired,
}

type options = []pipeline.GenerateOption

// with adds an option if its parameter was given.
func with[T any](opts options, value *T, option func(T) pipeline.GenerateOption) options {
	if value == nil {
		return opts
	}
	return append(opts, option(*value))
}

// CheckStops bounds the stop texts, which a protocol has under that name.
func CheckStops(param string, stops []string) error {
	if len(stops) == 0 {
		return nil
	}
	return api.CheckCount(param, len(stops), maxStops)
}

// TopLogProbs returns a request's LogProbs, for a protocol that turns them on with one parameter and counts them with
// another, top_logprobs.
func TopLogProbs(on bool, top int) (*int, error) {
	switch {
	case top < 0 || top > MaxTopLogProbs:
		return nil, api.BadParam("top_logprobs", "must be from 0 to %d, not %d", MaxTopLogProbs, top)
	case on:
		return &top, nil
	case top != 0:
		return nil, api.BadParam("top_logprobs", "needs logprobs to be true")
	}
	return nil, nil
}

func (r *Request) asksForNothing() bool { return r.MaxTokens != nil && *r.MaxTokens == 0 }

// options returns the pipeline's options for the request. dropped is told of each keyword that is not enforced.
func (r *Request) options(dropped func(note string)) options {
	stops := slices.DeleteFunc(slices.Clone(r.Stop), func(s string) bool { return s == "" })
	opts := options{
		pipeline.Stop(stops...), pipeline.ContinueFinalMessage(r.Continue), pipeline.TemplateVariables(r.Variables),
	}
	if opts = with(opts, r.MaxTokens, pipeline.MaxTokens); r.asksForNothing() {
		opts = append(opts, pipeline.MaxTokens(1)) // The pipeline only checks such a request.
	}
	if r.IgnoreEOS {
		opts = append(opts, pipeline.StopIDs())
	}
	if r.Effort != "" {
		opts = append(opts, pipeline.ReasoningEffort(r.Effort))
	}
	opts = with(opts, r.ThoughtBudget, pipeline.ReasoningBudget)
	opts = with(opts, r.LogProbs, pipeline.LogProbs)
	return slices.Concat(opts, r.Sampling.options(), r.Format.options(dropped), r.toolOptions(dropped))
}

func (s Sampling) options() options {
	opts := options{pipeline.LogitBias(s.LogitBias)}
	opts = with(opts, s.Temperature, pipeline.Temperature)
	opts = with(opts, s.TopP, pipeline.TopP)
	opts = with(opts, s.TopK, func(k int) pipeline.GenerateOption { return pipeline.TopK(max(k, 0)) }) // -1 is off
	opts = with(opts, s.MinP, pipeline.MinP)
	opts = with(opts, s.FrequencyPenalty, pipeline.FrequencyPenalty)
	opts = with(opts, s.PresencePenalty, pipeline.PresencePenalty)
	opts = with(opts, s.RepetitionPenalty, pipeline.RepetitionPenalty)
	opts = with(opts, s.Beams, pipeline.Beams)
	opts = with(opts, s.LengthPenalty, pipeline.LengthPenalty)
	opts = with(opts, s.EarlyStopping, pipeline.EarlyStopping)
	opts = with(opts, s.MinTokens, pipeline.MinTokens)
	opts = with(opts, s.NoRepeatNGram, pipeline.NoRepeatNGram)
	return with(opts, s.Seed, func(seed int64) pipeline.GenerateOption { return pipeline.Seed(uint64(seed)) })
}

func (f Format) options(dropped func(string)) options {
	switch hasSchema := !api.IsNull(f.Schema); {
	case hasSchema && f.Strict != nil && !*f.Strict:
		return options{pipeline.JSONSchema(f.Schema), pipeline.LenientSchema(dropped)}
	case hasSchema:
		return options{pipeline.JSONSchema(f.Schema)}
	case f.Object:
		return options{pipeline.JSONObject()}
	}
	return nil
}

func (r *Request) toolOptions(dropped func(string)) options {
	var tools []pipeline.Tool
	names := map[bool][]string{} // by whether they are strict
	for _, t := range r.Tools {
		if api.IsNull(t.Parameters) {
			t.Parameters = nil
		}
		if tools = append(tools, t.Tool); t.Strict != nil {
			names[*t.Strict] = append(names[*t.Strict], t.Name)
		}
	}
	opts := options{
		pipeline.Tools(tools...), pipeline.ToolChoice(r.ToolChoice),
		pipeline.StrictTools(names[true]...), pipeline.LenientTools(dropped, names[false]...),
	}
	opts = with(opts, r.CallTool, pipeline.CallTool)
	return with(opts, r.ParallelCalls, pipeline.ParallelToolCalls)
}
