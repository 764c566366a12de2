package sample

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
)

// Rules are those settings of generation_config.json that change the logits, besides those in [Settings].
// The zero value of each is off. Token ids outside the vocabulary have no effect.
type Rules struct {
	SequenceBias        []Phrase `json:"sequence_bias"`
	PromptPenalty       float64  `json:"encoder_repetition_penalty"` // multiplies the logits of the prompt's tokens
	NoRepeatNGram       int      `json:"no_repeat_ngram_size"`
	PromptNoRepeatNGram int      `json:"encoder_no_repeat_ngram_size"`
	BadWords            [][]int  `json:"bad_words_ids"`
	MinLength           int      `json:"min_length"`     // counting the prompt
	MinNewTokens        *int     `json:"min_new_tokens"` // overrides MinLength
	ForcedFirst         IDs      `json:"forced_bos_token_id"`
	ForcedLast          IDs      `json:"forced_eos_token_id"`
	RemoveInvalid       bool     `json:"remove_invalid_values"`
	// LengthDecay holds a number of tokens, and the factor by which each further one favours stopping.
	LengthDecay   [2]float64 `json:"exponential_decay_length_penalty"`
	Suppress      []int      `json:"suppress_tokens"`
	BeginSuppress []int      `json:"begin_suppress_tokens"`
	Renormalize   bool       `json:"renormalize_logits"` // after all other changes, which matters only to a search

	Filters
}

// IDs is a token id, or a list of them.
type IDs []int

// UnmarshalJSON reads either form.
func (ids *IDs) UnmarshalJSON(data []byte) error {
	var one *int
	if json.Unmarshal(data, &one) == nil && one != nil {
		*ids = IDs{*one}
		return nil
	}
	return json.Unmarshal(data, (*[]int)(ids))
}

// A Phrase is a run of tokens, whose last gets a bias when it would follow the others.
type Phrase struct {
	IDs  []int
	Bias float64
}

// UnmarshalJSON reads a pair such as [[1, 2], -0.5].
func (p *Phrase) UnmarshalJSON(data []byte) error {
	pair := []any{&p.IDs, &p.Bias}
	if json.Unmarshal(data, &pair) != nil || len(pair) != 2 || len(p.IDs) == 0 {
		return errors.New("each entry of sequence_bias must be token ids and a number, such as [[1, 2], -0.5]")
	}
	return nil
}

// Changes reports whether the rules can change which token is likeliest.
func (r *Rules) Changes() bool { return r.bans() || r.rewrites() }

// bans reports whether some rules only rule tokens out.
func (r *Rules) bans() bool {
	return len(r.BadWords)+len(r.Suppress)+len(r.BeginSuppress) > 0 ||
		r.NoRepeatNGram > 0 || r.PromptNoRepeatNGram > 0 || r.MinLength > 0 || r.MinNewTokens != nil
}

// rewrites reports whether some change the logits in other ways.
func (r *Rules) rewrites() bool {
	return len(r.SequenceBias)+len(r.ForcedFirst)+len(r.ForcedLast) > 0 ||
		r.PromptPenalty != 0 && r.PromptPenalty != 1 || r.LengthDecay[1] != 0 || r.RemoveInvalid
}

// history is what the rules know of an answer.
type history struct {
	tokens    []int // the prompt and the answer so far
	prompt    int   // its length
	promptSet []int // the source's distinct tokens, if the rules need them
}

// completes returns the last token of a phrase if the others are the latest tokens, and otherwise -1.
func (h *history) completes(phrase []int) int {
	last := len(phrase) - 1
	if last < 0 || last > len(h.tokens) || !slices.Equal(h.tokens[len(h.tokens)-last:], phrase[:last]) {
		return -1
	}
	return phrase[last]
}

// bias applies the rules that come before the repetition penalty.
func (s *Sampler) bias(logits []float32) {
	for _, phrase := range s.Rules.SequenceBias {
		if id := s.completes(phrase.IDs); id >= 0 && id < len(logits) {
			logits[id] = float32(min(float64(logits[id])+phrase.Bias, math.MaxFloat32))
		}
	}
	for _, id := range s.promptSet {
		logits[id] = float32(penalize(float64(logits[id]), 1/s.Rules.PromptPenalty))
	}
}

// restrict applies those that come after it.
func (s *Sampler) restrict(logits []float32) {
	r, answered := s.Rules, len(s.tokens)-s.prompt
	set(logits, negativeInfinity, s.appendBanned(nil)...)
	if len(s.tokens) == 1 {
		force(logits, r.ForcedFirst)
	}
	if answered == s.MaxTokens-1 {
		force(logits, r.ForcedLast)
	}
	if past := float64(answered) - r.LengthDecay[0]; r.LengthDecay[1] != 0 && past > 0 {
		growth := min(math.Pow(r.LengthDecay[1], past), math.MaxFloat32) - 1
		for _, id := range s.StopIDs {
			if id >= 0 && id < len(logits) && isFinite(logits[id]) {
				logit := float64(logits[id])
				logits[id] = float32(min(logit+math.Abs(logit)*growth, math.MaxFloat32))
			}
		}
	}
	set(logits, negativeInfinity, s.appendSuppressed(nil)...)
}

// appendBanned appends the tokens that are ruled out unless they are forced.
func (s *Sampler) appendBanned(ids []int) []int {
	r, answered := &s.Rules, len(s.tokens)-s.prompt
	ids = s.appendRepeats(ids, s.tokens, r.NoRepeatNGram)
	ids = s.appendRepeats(ids, s.Source, r.PromptNoRepeatNGram)
	for _, word := range r.BadWords {
		isStop := len(word) == 1 && slices.Contains(s.StopIDs, word[0])
		if id := s.completes(word); id >= 0 && !isStop {
			ids = append(ids, id)
		}
	}
	if r.MinNewTokens == nil && len(s.tokens) < r.MinLength || r.MinNewTokens != nil && answered < *r.MinNewTokens {
		ids = append(ids, s.StopIDs...)
	}
	return ids
}

// appendSuppressed appends those that are ruled out even then.
func (s *Sampler) appendSuppressed(ids []int) []int {
	beginning := s.prompt
	if beginning == 1 && len(s.Rules.ForcedFirst) > 0 {
		beginning++
	}
	if len(s.tokens) == beginning {
		ids = append(ids, s.Rules.BeginSuppress...)
	}
	return append(ids, s.Rules.Suppress...)
}

// appendRepeats appends the tokens that would complete a run of n that occurs in the given tokens.
func (h *history) appendRepeats(ids, tokens []int, n int) []int {
	for end := n; n > 0 && end <= len(tokens); end++ {
		if id := h.completes(tokens[end-n : end]); id >= 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// force leaves only the given tokens, if there are any.
func force(logits []float32, ids []int) {
	if len(ids) == 0 {
		return
	}
	for id := range logits {
		logits[id] = negativeInfinity
	}
	set(logits, 0, ids...)
}

func set(logits []float32, value float32, ids ...int) {
	for _, id := range ids {
		if id >= 0 && id < len(logits) {
			logits[id] = value
		}
	}
}

// finite returns a copy of the logits with 0 for NaN, and the largest numbers for the infinities.
func finite(logits []float32) []float32 {
	logits = slices.Clone(logits)
	for id, logit := range logits {
		if logits[id] = min(max(logit, -math.MaxFloat32), math.MaxFloat32); math.IsNaN(float64(logit)) {
			logits[id] = 0
		}
	}
	return logits
}
