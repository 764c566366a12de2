package schedule

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

const (
	chunkAlone   = 512     // prompt tokens in a step, which is enough for the fastest matrix products
	chunkShared  = 64      // the same on a CPU while other jobs are waiting for their next token
	chunkLarge   = 256     // the same on a CPU for a large model, whose activations would take much memory
	largePage    = 2 << 20 // the bytes in a page of the cache that mark a model as large
	maxLogits    = 8 << 20 // the values that scoring a prompt may ask of one step
	worthWaiting = 16      // shared tokens for which a job waits rather than compute them a second time
)

// part is a sequence's share of a step: its next tokens that are not yet cached, and then a draft.
type part struct {
	*sequence
	start, count int
	draft        []int
}

// outputs returns the number of the part's trailing tokens whose logits are needed.
func (p part) outputs() int { return max(0, p.start+p.count-p.wanted) + len(p.draft) }

func (seq *sequence) uncached() int { return len(seq.tokens) - seq.cache.Len() }

// plan chooses the next step: a token for each job that is generating, and a chunk's worth of prompts in the order
// of their arrival.
func (s *Scheduler) plan() []part {
	allowance := chunkAlone
	generating := func(seq *sequence) bool { return seq.uncached() == 1 }
	switch onCPU := s.device.String() == "cpu"; {
	case onCPU && slices.ContainsFunc(s.running, generating):
		allowance = chunkShared
	case onCPU && s.pageBytes >= largePage:
		allowance = chunkLarge
	}
	var batch []part
	for i := 0; i < len(s.running) || allowance > 0 && s.admit(); i++ {
		seq := s.running[i]
		p := part{sequence: seq, start: seq.cache.Len(), count: 1}
		if !generating(seq) {
			p.count = min(seq.uncached(), allowance)
			if seq.ScorePrompt {
				p.count = min(p.count, max(1, maxLogits/s.vocab))
				allowance = p.count
			}
			allowance -= p.count
		} else if seq.Draft != nil {
			p.draft = seq.Draft(seq.tokens)
		}
		if p.count > 0 {
			batch = append(batch, p)
		}
	}
	if !s.measured && len(batch) > 0 { // Until the size of a page is known, risk only one.
		batch = batch[:1]
		batch[0].count, batch[0].draft = min(batch[0].count, backend.PageTokens), nil
	}
	return s.fit(batch)
}

// admit starts the job that has waited longest, if it is ready and there is room.
func (s *Scheduler) admit() bool {
	if len(s.waiting) == 0 || len(s.running) >= s.config.MaxBatch {
		return false
	}
	seq := s.waiting[0]
	needed := s.bytesFor(len(seq.tokens) + 1)
	for _, other := range s.running {
		if !other.Unshared && seq.reusable(other.tokens)-other.cache.Len() >= worthWaiting {
			return false
		}
		// A page to spare for each keeps a job that has just given way from coming straight back.
		needed += other.cache.Bytes() + s.growth(other, other.uncached()+backend.PageTokens)
	}
	if len(s.running) > 0 && needed > s.config.CacheBudget {
		return false
	}
	s.waiting = slices.Delete(s.waiting, 0, 1)
	seq.cache = s.longestPrefix(seq)
	s.running = append(s.running, seq)
	if seq.Started != nil {
		seq.Started(seq.cache.Len())
		seq.Started = nil
	}
	return true
}
