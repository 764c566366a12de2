// Package sample chooses tokens from logits.
//
// It runs between two steps of a model while every other thread waits, so it avoids sorting the vocabulary, and leaves
// whole-vocabulary arithmetic to the vector kernels of package tensor.
package sample

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wick/wick/internal/backend"
)

// Settings say how tokens are chosen. They apply in the order of the fields, which is that of transformers.
type Settings struct {
	Bias              []Token    // added to the logits
	RepetitionPenalty float64    // divides the logits of tokens in the prompt or the answer; 1 is off
	FrequencyPenalty  float64    // subtracted for each time that a token is in the answer
	PresencePenalty   float64    // subtracted once if it is
	Constraint        Constraint // or nil
	Temperature       float64    // 0 takes the likeliest token
	TopK              int        // 0 is off
	TopP              float64    // 1 is off
	MinP              float64    // 0 is off
	Seed              uint64

	Rules     Rules // the model's, each in its place among the fields above
	StopIDs   []int // for the rules
	MaxTokens int   // for the rules
	Source    []int // for the rules: what an encoder has read, if that is not the prompt
}

// A Constraint limits the tokens of one answer.
type Constraint interface {
	// Mask sets the logits of the tokens that cannot come next, stop tokens included, to -Inf.
	Mask(logits []float32)
	// Advance moves past a token that Mask allowed.
	Advance(id int)
}

// Sampler chooses the tokens of one answer.
type Sampler struct {
	Settings
	history
	ruled  bool // whether the rules change the logits
	random *rand.Rand
	points []float64 // random numbers that have been looked at, and not yet used
	biases []backend.Scored

	seen   []backend.Counted // the tokens to penalise; one that is only in the prompt counts 0
	places map[int]int       // of each in that list; nil without penalties

	adjusted   []float32
	weights    []float32
	candidates []Token
}

// New returns a sampler for the answer to a prompt.
func New(settings Settings, prompt []int) *Sampler {
	s := &Sampler{Settings: settings, random: rand.New(rand.NewPCG(settings.Seed, 0)), ruled: settings.Rules.Changes()}
	if s.Source == nil {
		s.Source = prompt
	}
	s.history = history{tokens: slices.Clip(prompt), prompt: len(prompt)}
	if penalty := s.Rules.PromptPenalty; penalty != 0 && penalty != 1 {
		s.promptSet = slices.Compact(slices.Sorted(slices.Values(s.Source)))
	}
	for _, bias := range s.Bias {
		s.biases = append(s.biases, backend.Scored{ID: int32(bias.ID), Value: bias.Value})
	}
	if s.penalizes() {
		s.places = map[int]int{}
		s.count()
	}
	return s
}

// Greedy reports whether the largest logit is always chosen.
func (s *Settings) Greedy() bool { return s.Temperature == 0 && !s.adjusts() }

func (s *Settings) adjusts() bool {
	return s.penalizes() || len(s.Bias) > 0 || s.Constraint != nil || s.Rules.Changes()
}

func (s *Settings) penalizes() bool {
	return s.RepetitionPenalty != 1 || s.FrequencyPenalty != 0 || s.PresencePenalty != 0
}

// Below this temperature its inverse overflows, and only the likeliest token has any weight anyway.
const coldest = 1e-30

// Next chooses the next token. It leaves the logits as they are.
func (s *Sampler) Next(logits []float32) (int, error) {
	if s.Rules.RemoveInvalid {
		logits = finite(logits)
	}
	id := argMax(logits)
	if !isFinite(logits[id]) {
		return 0, ErrNotFinite
	}
	if s.adjusts() {
		id = s.adjust(logits, s.ruled)
		if !isFinite(s.adjusted[id]) && s.ruled && s.Constraint != nil {
			id = s.adjust(logits, false) // The request's form outranks the model's rules.
		}
		if logits = s.adjusted; !isFinite(logits[id]) {
			return 0, ErrNoneAllowed
		}
	}
	if s.Temperature > coldest {
		id = s.draw(logits, id)
	}
	s.record(id)
	return id, nil
}

// record adds a token to the answer.
func (s *Sampler) record(id int) {
	if s.places != nil {
		s.see(id).Count++
	}
	if s.ruled {
		s.tokens = append(s.tokens, id)
	}
	if s.Constraint != nil {
		s.Constraint.Advance(id)
	}
}

// adjust leaves in s.adjusted the logits after all that comes before the temperature, and returns the likeliest id.
func (s *Sampler) adjust(logits []float32, ruled bool) int {
	s.adjusted = append(s.adjusted[:0], logits...)
	s.apply(s.adjusted, ruled)
	return argMax(s.adjusted)
}

// Adjust makes in place all the changes that come before the temperature, for the token after the given answer. It
// is for a search, which has many answers and never calls Next. Any Constraint must be at the answer's end.
func (s *Sampler) Adjust(answer []int, logProbs []float32) {
	s.tokens = append(s.tokens[:s.prompt], answer...)
	if s.places != nil {
		s.count()
	}
	s.apply(logProbs, s.ruled)
	if s.Rules.Renormalize {
		_, _ = LogProbs(logProbs[:0], logProbs) // If every token is banned, they stay so.
	}
}

// count makes the counts those of the history.
func (s *Sampler) count() {
	clear(s.places)
	s.seen = s.seen[:0]
	for _, id := range s.tokens[:s.prompt] {
		s.see(id)
	}
	for _, id := range s.tokens[s.prompt:] {
		s.see(id).Count++
	}
}

// see returns a token's entry among those seen, which it adds if need be.
func (s *Sampler) see(id int) *backend.Counted {
	place, known := s.places[id]
	if !known {
		place, s.seen = len(s.seen), append(s.seen, backend.Counted{ID: int32(id)})
		s.places[id] = place
	}
	return &s.seen[place]
}

func (s *Sampler) apply(logits []float32, ruled bool) {
	for _, bias := range s.Bias {
		logits[bias.ID] = min(logits[bias.ID]+bias.Value, math.MaxFloat32)
	}
	if ruled {
		s.bias(logits)
	}
	for _, seen := range s.seen {
		id, count := seen.ID, seen.Count
		logit := penalize(float64(logits[id]), s.RepetitionPenalty)
		if count > 0 {
			logit -= s.PresencePenalty + float64(count)*s.FrequencyPenalty
		}
		logits[id] = float32(min(logit, math.MaxFloat32))
	}
	if ruled {
		s.restrict(logits)
	}
	if s.Constraint != nil {
		s.Constraint.Mask(logits)
	}
}

func penalize(logit, penalty float64) float64 {
	if logit > 0 {
		return logit / penalty
	}
	return logit * penalty
}

// weigh turns the candidates' logits into weights, and returns their sum.
func (s *Sampler) weigh(peak float32) (total float64) {
	for i, c := range s.candidates {
		weight := math.Exp(float64(c.Value-peak) / s.Temperature)
		s.candidates[i].Value = float32(weight)
		total += weight
	}
	return total
}

// draw samples a token. It works with weights, which are in proportion to the probabilities.
func (s *Sampler) draw(logits []float32, likeliest int) int {
	peak, k := logits[likeliest], s.TopK
	if s.Rules.hasTopH() {
		if kept := s.topH(logits); k == 0 || kept < k {
			k = kept
		}
	}
	var total float64
	var lightest float32 // that may be drawn
	if k > 0 && k < len(logits) {
		if k <= backend.SortedTop { // Up to here, Top is quicker than finding the k-th logit.
			s.candidates = Top(s.candidates, logits, k)
		} else {
			s.weights = append(s.weights[:0], logits...)
			s.candidates = atLeast(s.candidates[:0], logits, kthLargest(s.weights, k))
		}
		total = s.weigh(peak)
		lightest = float32(s.MinP)
	} else {
		s.weights, total = probabilities(s.weights[:0], logits, peak, s.Temperature), 1
		if s.TopP == 1 && s.MinP == 0 && !s.Rules.anyAfterMinP() {
			return locate(s.weights, s.point())
		}
		// The tokens that are lighter than this could not fill the tail that top-p cuts off even all together.
		negligible := float32(1-s.TopP) / float32(len(logits))
		heaviest := s.weights[likeliest]
		lightest = min(heaviest, max(negligible, float32(s.MinP)*heaviest))
		s.candidates = atLeast(s.candidates[:0], s.weights, lightest)
	}

	if s.TopP < 1 {
		s.weights = s.weights[:0]
		for _, c := range s.candidates {
			s.weights = append(s.weights, c.Value)
		}
		lightest = max(lightest, nucleusEdge(s.weights, s.TopP*total))
	}
	if s.Rules.anyAfterMinP() {
		s.candidates = s.Rules.apply(cutOff(s.candidates, float64(lightest)))
	}
	s.weights, total = s.weights[:0], 0
	for _, c := range s.candidates {
		if c.Value < lightest {
			c.Value = 0
		}
		s.weights = append(s.weights, c.Value)
		total += float64(c.Value)
	}
	return s.candidates[locate(s.weights, s.point()*total)].ID
}
