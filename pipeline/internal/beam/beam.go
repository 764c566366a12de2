// Package beam searches for the likeliest answers as transformers does, by extending the best few a token at a time.
//
// A [Search] only chooses. The scheduler computes its logits, and forks the caches of the answers that it keeps.
package beam

import (
	"cmp"
	"math"
	"slices"

	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
)

// MaxWidth bounds the rows that one search adds to a step.
const MaxWidth = 64

// Stopping says when a search that has as many finished answers as beams gives up the running ones.
type Stopping int

// The values of transformers' early_stopping.
const (
	StopIfUnlikely   Stopping = iota // false: once the best of them would lose even if it ended now
	StopAtOnce                       // true
	StopIfImpossible                 // "never": once the best would lose at any length
)

// Settings describe a search.
type Settings struct {
	Width         int     // answers kept
	LengthPenalty float64 // a finished answer's score is its Sum over its length to this power
	Stopping      Stopping
	MaxTokens     int
	StopIDs       []int
	Top           int // how many of the likeliest tokens each Step lists

	// Adjust, if not nil, changes in place the log-probabilities of the token that follows an answer.
	Adjust func(answer []int, logProbs []float32)
	// StepsAdjusted has each Step give its token's log-probability among those that Adjust left, not the model's own.
	StepsAdjusted bool
	// Ends, if not nil, reports whether an answer ends with its last token, which is no stop token.
	Ends func(answer []int) bool
}

// A Step is one token of an answer, with its log-probability.
type Step struct {
	sample.Token
	Top []sample.Token
}

// An Answer is a hypothesis, running or finished.
type Answer struct {
	IDs   []int   // with any stop token
	Sum   float32 // of the tokens' adjusted log-probabilities
	Score float32 // once it has finished
	last  *link
}

// Answers share the links of their common start.
type link struct {
	Step
	before *link
}

// Steps returns the answer's steps from the given one on.
func (a Answer) Steps(from int) []Step {
	steps := make([]Step, len(a.IDs)-from)
	for i, at := len(steps)-1, a.last; i >= 0; i, at = i-1, at.before {
		steps[i] = at.Step
	}
	return steps
}

func (a Answer) parent() Answer { return Answer{IDs: a.IDs[:len(a.IDs)-1], last: a.last.before} }

// Search is the state of one search.
type Search struct {
	Settings
	running  []Answer // the best first
	finished []Answer // likewise

	logProbs, adjusted []float32
}

// New returns a search that has no tokens yet.
func New(settings Settings) *Search { return &Search{Settings: settings, running: make([]Answer, 1)} }

// Finished returns up to Width answers, the best first. A search that ended without an error has at least one.
func (s *Search) Finished() []Answer { return s.finished }

// Settled returns the start that the best answer is sure to have, while the search goes on.
func (s *Search) Settled() Answer {
	settled := s.running[0]
	// Of the finished answers, only the best can still win.
	for _, other := range slices.Concat(s.running[1:], s.finished[:min(1, len(s.finished))]) {
		for settled.last != other.last {
			if len(settled.IDs) > len(other.IDs) {
				settled = settled.parent()
			} else {
				other = other.parent()
			}
		}
	}
	return settled
}

// A candidate is a running answer with one more token.
type candidate struct {
	parent int
	step   Step
	sum    float32
}

// Branch is the function of that name in a [schedule.Job].
func (s *Search) Branch(logits [][]float32) (next []schedule.Branch, err error) {
	candidates, err := s.candidates(logits)
	if err != nil {
		return nil, err
	}
	var running []Answer
	for rank, c := range candidates {
		if len(running) == s.Width {
			break
		}
		parent := s.running[c.parent]
		answer := Answer{IDs: append(slices.Clip(parent.IDs), c.step.ID), Sum: c.sum, last: &link{c.step, parent.last}}
		if !s.ends(answer.IDs) {
			running, next = append(running, answer), append(next, schedule.Branch{Parent: c.parent, ID: c.step.ID})
		} else if rank < s.Width { // The others are only there to take the places of those that end.
			s.finish(answer)
		}
	}
	if s.running = running; len(running) > 0 && s.mayImprove() {
		return next, nil
	}
	s.running, s.logProbs, s.adjusted = nil, nil, nil
	if len(s.finished) == 0 {
		return nil, sample.ErrNoneAllowed
	}
	return nil, nil
}

// candidates returns the best ones first, and enough to leave Width even if every answer is about to stop.
func (s *Search) candidates(logits [][]float32) (candidates []candidate, err error) {
	enough := max(2, 1+len(s.StopIDs)) * s.Width
	for parent, answer := range s.running {
		if s.logProbs, err = sample.LogProbs(s.logProbs[:0], logits[parent]); err != nil {
			return nil, err
		}
		adjusted, top := s.logProbs, sample.Top(nil, s.logProbs, min(s.Top, len(s.logProbs)))
		if s.Adjust != nil {
			s.adjusted = append(s.adjusted[:0], s.logProbs...)
			adjusted = s.adjusted
			s.Adjust(answer.IDs, adjusted)
		}
		if s.StepsAdjusted && s.Adjust != nil {
			_, _ = sample.LogProbs(s.logProbs[:0], adjusted) // If every token is banned, there are no candidates.
		}
		for _, token := range sample.Top(nil, adjusted, enough) {
			step := Step{sample.Token{ID: token.ID, Value: s.logProbs[token.ID]}, top}
			candidates = append(candidates, candidate{parent, step, answer.Sum + token.Value})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.sum, a.sum) })
	return candidates[:min(enough, len(candidates))], nil
}

func (s *Search) ends(answer []int) bool {
	return len(answer) >= s.MaxTokens || slices.Contains(s.StopIDs, answer[len(answer)-1]) ||
		s.Ends != nil && s.Ends(answer)
}

func (s *Search) finish(answer Answer) {
	answer.Score = s.score(answer.Sum, len(answer.IDs))
	s.finished = append(s.finished, answer)
	slices.SortStableFunc(s.finished, func(a, b Answer) int { return cmp.Compare(b.Score, a.Score) })
	s.finished = s.finished[:min(s.Width, len(s.finished))]
}

func (s *Search) score(sum float32, length int) float32 {
	return float32(float64(sum) / math.Pow(float64(length), s.LengthPenalty))
}

// mayImprove reports whether the running answers are worth another step.
func (s *Search) mayImprove() bool {
	if len(s.finished) < s.Width {
		return true
	}
	best := s.running[0]
	length := len(best.IDs)
	if s.Stopping == StopIfImpossible && s.LengthPenalty > 0 {
		length = s.MaxTokens
	}
	return s.Stopping != StopAtOnce && s.score(best.Sum, length) > s.finished[s.Width-1].Score
}
