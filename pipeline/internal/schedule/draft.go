package schedule

import (
	"slices"
	"time"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/tensor"
)

const (
	longestDraft = 12
	catchUpChunk = 256 // the most tokens that the draft model reads before a step, beyond one for each job
)

// A Drafter is a small model with the same tokens, whose guesses the scheduler checks several to a step.
type Drafter struct {
	Model  models.LanguageModel
	Device *device.Device
}

// guessing is a job's dealings with the draft model.
type guessing struct {
	draftCache *nn.Cache // of a prefix of the job's tokens, and during a step of its guesses; or nil
	odds       odds
	confidence []float64 // the draft model's, in each guess of this step
	chance     float64   // that all of those are right
	noDrafts   bool      // the draft model has failed on it
}

// mayGuess reports whether the draft model is to extend a part.
func (s *Scheduler) mayGuess(p *part) bool {
	return p.start+p.count == len(p.tokens) && len(p.tokens) > len(p.Prompt) && len(p.draft) == 0 && p.room(s) > 0 &&
		p.Inputs == noInputs && !p.frugal && !p.noDrafts && (p.count == 1 || !s.snapshots)
}

// room returns how many more guesses the part can take.
func (p *part) room(s *Scheduler) int {
	limit := min(p.Limit-1, s.reach(p.sequence), s.config.Drafter.Model.Info().ContextLength)
	return min(longestDraft, limit-len(p.tokens)) - len(p.draft)
}

// guess has the draft model extend the parts of a batch, a token at a time, for as long as that is likely to pay.
func (s *Scheduler) guess(batch []part) {
	if s.config.Drafter == nil || !s.measured {
		return
	}
	var parts []*part
	for i := range batch {
		if p := &batch[i]; s.mayGuess(p) {
			p.chance = 1
			parts = append(parts, p)
		}
	}
	for len(parts) > 0 && s.costs.worthAnotherGuess(parts) {
		if life.Contain(func() error { return s.guessOnce(parts) }) != nil {
			for _, p := range parts { // Their answers need no drafts.
				p.dropDraftCache()
				p.draft, p.confidence, p.noDrafts = nil, nil, true
			}
			return
		}
		parts = slices.DeleteFunc(parts, func(p *part) bool {
			isBehind := p.draftCache.Len() != len(p.tokens)+len(p.draft)-1
			return isBehind || len(p.draft) == 0 || p.room(s) == 0
		})
	}
}

// guessOnce runs a step of the draft model. Each part that it has caught up with gets a guess, if that is worth checking.
func (s *Scheduler) guessOnce(parts []*part) error {
	began, drafter := time.Now(), s.config.Drafter
	var ids []int
	var sequences []nn.Sequence
	var guessers []*part
	allowance := catchUpChunk
	for _, p := range parts {
		if p.draftCache == nil {
			p.draftCache = nn.NewCache(s.config.KVDType)
		}
		unread := p.tokens[min(p.draftCache.Len(), len(p.tokens)):]
		if len(p.draft) > 0 {
			unread = p.draft[len(p.draft)-1:]
		}
		if len(p.draft) == 1 {
			p.draftCache.Snapshot() // in case it has a window, or state that cannot rewind
		}
		seq := nn.Sequence{Tokens: min(len(unread), 1+allowance), Cache: p.draftCache}
		if seq.SkipOutputs = seq.Tokens; seq.Tokens == len(unread) {
			seq.SkipOutputs, guessers = seq.Tokens-1, append(guessers, p)
		}
		allowance -= seq.Tokens - 1
		ids, sequences = append(ids, unread[:seq.Tokens]...), append(sequences, seq)
	}
	guesses, confidence := drafter.likeliest(ids, sequences, s.config.Precision)
	for i, p := range guessers {
		chance := p.chance * p.odds.of(confidence[i])
		if guesses[i] < s.vocab && confidence[i] > 0 && s.costs.worthChecking(chance) {
			p.draft, p.confidence, p.chance = append(p.draft, guesses[i]), append(p.confidence, confidence[i]), chance
		}
	}
	if slices.ContainsFunc(guessers, func(p *part) bool { return len(p.draft) > 0 }) {
		s.costs.unchecked = 0
	}
	if len(ids) <= 2*len(parts) { // Catching up is paid for once.
		s.costs.recordGuess(time.Since(began))
	}
	return nil
}

// likeliest returns the id of each output of a step, and its probability.
func (d *Drafter) likeliest(ids []int, sequences []nn.Sequence, p tensor.Precision) (
	guesses []int, confidence []float64,
) {
	for i, id := range ids {
		ids[i] = min(id, d.Model.Info().VocabSize-1) // The models may pad their vocabularies differently.
	}
	tensor.Within(d.Device, func(scope tensor.Place) {
		if logits := runModel(d.Model, p, tensor.FromSlice(scope, ids), sequences); logits.Len() > 0 {
			guesses, confidence = tensor.ToSlice[int](logits.ArgMax(-1)), tensor.ToSlice[float64](logits.Softmax(-1).Max(-1))
		}
	})
	return guesses, confidence
}

// settle learns from a part that has been delivered which guesses were right, and takes the others out of the draft
// model's cache. length is that of the job before the step.
func (p part) settle(length int) {
	right := commonPrefix(p.draft, p.tokens[length:])
	for i, confidence := range p.confidence[:min(right+1, len(p.confidence))] {
		p.odds.record(confidence, i < right)
	}
	p.confidence = p.confidence[:0]
	if p.draftCache != nil {
		p.draftCache.Truncate(min(length+right, len(p.tokens)-1))
	}
}

func (seq *sequence) dropDraftCache() {
	if seq.draftCache != nil {
		seq.draftCache.Reset()
		seq.draftCache = nil
	}
}
