package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/models/vlm"
	"github.com/wick/wick/pipeline/internal/beam"
	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/tokenizer"
)

// A GenerateOption changes how one answer is generated. What it leaves unsaid comes from the model's
// generation_config.json; where that is silent too, decoding is greedy and goes on until a stop token or the end
// of the context.
type GenerateOption func(*request)

// request holds the settings that its answers share.
type request struct {
	vision  *vlm.Config   // nil unless a prompt has images
	looking time.Duration // what it took to encode them

	sampling       sample.Settings
	bias           map[int]float64
	temperatureSet bool
	filterSet      bool // the caller has asked for top-k, top-p or min-p, and so for sampling

	beams    beam.Settings
	beamsSet bool

	maxTokens  int
	maxLength  int // the model's limit on prompt and answer together, if maxTokens is not set; or 0
	maxSeconds float64
	stopIDs    []int
	modelStops []string
	stops      []string
	stopTokens map[int]string // the stops that spell a special token
	logProbs   bool
	topTokens  int
	lookup     bool
	chat       tokenizer.ChatOptions

	structure
	reasoningSettings
}

// MaxTokens limits the length of the answer.
func MaxTokens(n int) GenerateOption { return func(r *request) { r.maxTokens, r.maxLength = n, 0 } }

// MinTokens forbids the stop tokens until the answer has n others. It replaces the model's minimum length.
func MinTokens(n int) GenerateOption { return func(r *request) { r.sampling.Rules.MinNewTokens = &n } }

// NoRepeatNGram forbids any token that would repeat a run of n tokens, counting those of a prompt that the answer
// continues; 0 turns it off.
func NoRepeatNGram(n int) GenerateOption {
	return func(r *request) { r.sampling.Rules.NoRepeatNGram = n }
}

// Temperature divides the logits before sampling. Zero always takes the likeliest token.
func Temperature(t float64) GenerateOption {
	return func(r *request) { r.sampling.Temperature, r.temperatureSet = t, true }
}

// TopK samples among the k likeliest tokens; 0 turns it off. Like [TopP] and [MinP], it makes a model that is
// greedy by default sample, at a temperature of 1 unless the model or the caller gives one.
func TopK(k int) GenerateOption {
	return func(r *request) { r.sampling.TopK, r.filterSet = k, r.filterSet || k > 0 }
}

// TopP samples among the fewest likeliest tokens whose probabilities add up to p; 1 turns it off.
func TopP(p float64) GenerateOption {
	return func(r *request) { r.sampling.TopP, r.filterSet = p, r.filterSet || p < 1 }
}

// MinP samples among the tokens that are at least p times as likely as the likeliest; 0 turns it off.
func MinP(p float64) GenerateOption {
	return func(r *request) { r.sampling.MinP, r.filterSet = p, r.filterSet || p > 0 }
}

// RepetitionPenalty discourages the tokens that are in the prompt or the answer so far, by dividing their logits
// (multiplying negative ones) as transformers does; 1 turns it off.
func RepetitionPenalty(penalty float64) GenerateOption {
	return func(r *request) { r.sampling.RepetitionPenalty = penalty }
}

// FrequencyPenalty is subtracted from a token's logit for each time that the token is in the answer so far.
func FrequencyPenalty(penalty float64) GenerateOption {
	return func(r *request) { r.sampling.FrequencyPenalty = penalty }
}

// PresencePenalty is subtracted once from the logit of each token that is in the answer so far.
func PresencePenalty(penalty float64) GenerateOption {
	return func(r *request) { r.sampling.PresencePenalty = penalty }
}

// LogitBias adds to the logits of the given token ids. A bias of -Inf forbids a token.
func LogitBias(bias map[int]float64) GenerateOption {
	bias = maps.Clone(bias)
	return func(r *request) { r.bias = bias }
}

// Seed makes sampling repeatable.
func Seed(seed uint64) GenerateOption { return func(r *request) { r.sampling.Seed = seed } }

// Stop ends the answer just before the first of these texts. No part of that text is delivered. One that spells a
// special token stops at that token.
func Stop(texts ...string) GenerateOption { return func(r *request) { r.stops = texts } }

// StopIDs replaces the ids, and any texts, with which the model ends an answer. With none, the answer runs to its
// maximum length.
func StopIDs(ids ...int) GenerateOption {
	return func(r *request) { r.stopIDs, r.modelStops = ids, nil }
}

// LogProbs reports the log-probability of each token of the answer, and of the top likeliest tokens in its place.
// They are those of the model's own distribution, before any penalty, mask or temperature.
func LogProbs(top int) GenerateOption {
	return func(r *request) { r.logProbs, r.topTokens = true, top }
}

// TemplateVariables gives the chat template further names, such as enable_thinking.
func TemplateVariables(variables map[string]any) GenerateOption {
	return func(r *request) { r.chat.Variables = variables }
}

// ContinueFinalMessage has the model go on with the last message of a conversation, which must be the assistant's,
// instead of starting another. The answer is only what it adds. A message with only Reasoning goes on thinking.
func ContinueFinalMessage(on bool) GenerateOption {
	return func(r *request) { r.chat.ContinueFinalMessage = on }
}

// PromptLookup speeds up answers that repeat parts of the prompt or of themselves, as edits and summaries do. It
// guesses several tokens from where the latest ones occurred before, and checks them all in one step. The answer is
// the one that would have come without it.
func PromptLookup(on bool) GenerateOption { return func(r *request) { r.lookup = on } }

// newRequest applies the options to the generator's defaults.
func (g *Generator) newRequest(opts []GenerateOption) (*request, error) {
	model := g.defaults
	r := &request{
		sampling: sample.Settings{
			Temperature:       valueOr(model.Temperature, 1),
			TopK:              max(0, valueOr(model.TopK, 0)),
			TopP:              valueOr(model.TopP, 1),
			MinP:              valueOr(model.MinP, 0),
			RepetitionPenalty: valueOr(model.RepetitionPenalty, 1),
			Seed:              rand.Uint64(),
			Rules:             model.Rules,
		},
		beams:      model.settings(),
		maxTokens:  valueOr(model.MaxNewTokens, math.MaxInt),
		stopIDs:    model.StopIDs,
		modelStops: model.StopStrings,
		stopTokens: map[int]string{},
		maxSeconds: valueOr(model.MaxTime, math.Inf(1)),
		structure:  structure{compiler: grammar.Compiler{MaxDepth: defaults.MaxSchemaDepth}},
	}
	r.thoughtBudget = -1
	if model.MaxNewTokens == nil {
		r.maxLength = model.MaxLength
	}
	for _, opt := range slices.Concat(g.options.defaults, opts) {
		opt(r)
	}
	if !model.Sample && !r.temperatureSet && !r.filterSet {
		r.sampling.Temperature = 0
	}
	if err := cmp.Or(r.check(), checkBeams(r.beams), r.settle()); err != nil {
		return nil, err
	}
	// A special token adds nothing to the text, where stops are looked for.
	for _, stop := range slices.Concat(r.modelStops, r.stops) {
		if id, ok := g.tokenizer.ID(stop); ok && g.tokenizer.IsSpecial(id) {
			r.stopIDs = append(slices.Clip(r.stopIDs), id)
			if slices.Contains(r.stops, stop) {
				r.stopTokens[id] = stop
			}
		}
	}
	for id, bias := range r.bias {
		r.sampling.Bias = append(r.sampling.Bias, sample.Token{ID: id, Value: float32(bias)})
	}
	return r, g.checkIDs(maps.Keys(r.bias))
}

// answerLimit returns the most tokens that may follow a prompt.
func (r *request) answerLimit(prompt, context int) (int, error) {
	limit := min(r.maxTokens, max(1, context-prompt))
	switch {
	case r.maxLength <= 0 || r.maxLength >= context:
		return limit, nil
	case prompt >= r.maxLength:
		return 0, fmt.Errorf("%w: the prompt has %d tokens and the model's max_length is %d; "+
			"shorten it, or give a maximum number of tokens for the answer", ErrTooLong, prompt, r.maxLength)
	}
	return min(limit, r.maxLength-prompt), nil
}

func (r *request) check() error {
	within := func(x, lo, hi float64) bool { return x >= lo && x <= hi } // NaN is within nothing.
	const huge = math.MaxFloat32
	switch s := r.sampling; {
	case r.maxTokens < 1:
		return invalid("the maximum number of tokens must be at least 1, not %d", r.maxTokens)
	case valueOr(s.Rules.MinNewTokens, 0) < 0:
		return invalid("the minimum number of tokens must be 0 or more, not %d", *s.Rules.MinNewTokens)
	case s.Rules.NoRepeatNGram < 0:
		return invalid("the runs that may not repeat must be 0 (off) or more tokens, not %d", s.Rules.NoRepeatNGram)
	case !within(s.Temperature, 0, huge):
		return invalid("the temperature must be 0 or more, not %v", s.Temperature)
	case s.TopK < 0:
		return invalid("top-k must be 0 (off) or more, not %d", s.TopK)
	case !within(s.TopP, 0, 1):
		return invalid("top-p must be from 0 to 1, not %v", s.TopP)
	case !within(s.MinP, 0, 1):
		return invalid("min-p must be from 0 to 1, not %v", s.MinP)
	case !within(s.RepetitionPenalty, math.SmallestNonzeroFloat32, huge):
		return invalid("the repetition penalty must be above 0 (1 is off), not %v", s.RepetitionPenalty)
	case !within(s.FrequencyPenalty, -huge, huge) || !within(s.PresencePenalty, -huge, huge):
		return invalid("the frequency and presence penalties must be finite")
	case r.topTokens < 0:
		return invalid("the number of top log-probabilities must be 0 or more, not %d", r.topTokens)
	case slices.Contains(r.stops, ""):
		return invalid("a stop text must not be empty")
	}
	for id, bias := range r.bias {
		if !within(bias, math.Inf(-1), huge) {
			return invalid("the bias of token %d must be finite or -Inf, not %v", id, bias)
		}
	}
	return nil
}

func valueOr[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}
