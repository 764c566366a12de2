// Package sample chooses tokens from logits.
//
// It runs between two steps of a model while every other thread waits, so it never sorts the vocabulary, and leaves
// whole-vocabulary arithmetic to the vector kernels of package tensor.
package sample

import (
	"math"
	"math/rand/v2"
)

// Settings say how tokens are chosen. They apply in the order of the fields, which is that of transformers.
type Settings struct {
	Bias              map[int]float64 // added to the logits of these ids
	RepetitionPenalty float64         // divides the logits of tokens in the prompt or the answer; 1 is off
	FrequencyPenalty  float64         // subtracted for each time that a token is in the answer
	PresencePenalty   float64         // subtracted once if it is
	Constraint        Constraint      // or nil
	Temperature       float64         // 0 takes the likeliest token
	TopK              int             // 0 is off
	TopP              float64         // 1 is off
	MinP              float64         // 0 is off
	Seed              uint64
}

// A Constraint limits the tokens of one answer.
type Constraint interface {
	// Mask sets the logits of the tokens that cannot come next, stop tokens included, to -Inf.
	Mask(logits []float32) error
	// Advance moves past a token that Mask allowed.
	Advance(id int)
}

// Sampler chooses the tokens of one answer.
type Sampler struct {
	Settings
	random *rand.Rand
	counts map[int]int // how often each token is in the answer; one that is only in the prompt has 0

	adjusted   []float32
	weights    []float32
	candidates []Token
}

// New returns a sampler for the answer to a prompt.
func New(settings Settings, prompt []int) *Sampler {
	s := &Sampler{Settings: settings, random: rand.New(rand.NewPCG(settings.Seed, 0))}
	if s.RepetitionPenalty != 1 || s.FrequencyPenalty != 0 || s.PresencePenalty != 0 {
		s.counts = map[int]int{}
		for _, id := range prompt {
			s.counts[id] = 0
		}
	}
	return s
}

// Greedy reports whether Next always chooses the largest logit.
func (s *Sampler) Greedy() bool { return s.Temperature == 0 && !s.adjusts() }

func (s *Sampler) adjusts() bool { return s.counts != nil || len(s.Bias) > 0 || s.Constraint != nil }

// Next chooses the next token. It leaves the logits as they are.
func (s *Sampler) Next(logits []float32) (int, error) {
	id := argMax(logits)
	if !isFinite(logits[id]) {
		return 0, ErrNotFinite
	}
	if s.adjusts() {
		if logits = s.adjust(logits); s.Constraint != nil {
			if err := s.Constraint.Mask(logits); err != nil {
				return 0, err
			}
		}
		if id = argMax(logits); !isFinite(logits[id]) {
			return 0, errNoneAllowed
		}
	}
	// Below this, 1/Temperature overflows, and only the likeliest token has any weight anyway.
	if s.Temperature > 1e-30 {
		id = s.draw(logits, id)
	}
	if s.counts != nil {
		s.counts[id]++
	}
	if s.Constraint != nil {
		s.Constraint.Advance(id)
	}
	return id, nil
}

func (s *Sampler) adjust(logits []float32) []float32 {
	s.adjusted = append(s.adjusted[:0], logits...)
	for id, bias := range s.Bias {
		s.adjusted[id] += float32(bias)
	}
	for id, count := range s.counts {
		logit := float64(s.adjusted[id])
		if logit > 0 {
			logit /= s.RepetitionPenalty
		} else {
			logit *= s.RepetitionPenalty
		}
		if count > 0 {
			logit -= s.PresencePenalty + float64(count)*s.FrequencyPenalty
		}
		s.adjusted[id] = float32(min(logit, math.MaxFloat32))
	}
	return s.adjusted
}

// draw samples a token. It works with weights, which are in proportion to the probabilities.
func (s *Sampler) draw(logits []float32, likeliest int) int {
	peak := logits[likeliest]
	var total float64
	var lightest float32 // that may be drawn
	if s.TopK > 0 && s.TopK < len(logits) {
		s.candidates = Top(s.candidates, logits, s.TopK)
		for i, c := range s.candidates {
			weight := math.Exp(float64(c.Value-peak) / s.Temperature)
			s.candidates[i].Value = float32(weight)
			total += weight
		}
		lightest = float32(s.MinP)
	} else {
		s.weights, total = probabilities(s.weights[:0], logits, peak, s.Temperature), 1
		if s.TopP == 1 && s.MinP == 0 {
			return locate(s.weights, s.random.Float64())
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
	s.weights, total = s.weights[:0], 0
	for _, c := range s.candidates {
		if c.Value < lightest {
			c.Value = 0
		}
		s.weights = append(s.weights, c.Value)
		total += float64(c.Value)
	}
	return s.candidates[locate(s.weights, s.random.Float64()*total)].ID
}
