package schedule

import (
	"slices"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/life"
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
	result       rows // once the step has run
}

// outputs returns the number of the part's trailing tokens whose logits are needed.
func (p part) outputs() int { return max(0, p.start+p.count-p.wanted) + len(p.draft) }

// rows returns the number of rows of logits that the part gets, over all its job's answers.
func (p part) rows() int { return p.outputs() * (1 + len(p.othersAt(p.start))) }

func (seq *sequence) uncached() int { return len(seq.tokens) - seq.cache.Len() }

// plan chooses the next step: a token for each job that is generating, and a chunk's worth of prompts, as far as the
// batch has places.
func (s *Scheduler) plan() []part {
	var batch []part
	allowance := s.allowance()
	s.crowded = false
	for seq := range s.contenders() {
		s.outgrow(seq)
		if seq.cache == nil && allowance > 0 && !seq.isPreparing() {
			if s.canNeverFit(seq) {
				s.refuse(seq)
			} else if leader := s.leaderOf(seq); leader != nil {
				leader.stopAt(seq.reusable(leader, len(leader.tokens)))
				seq = leader // It gives its turn to the job that it is waiting for.
			} else if s.crowded = s.crowded || !s.makeRoom(seq); !s.crowded {
				s.admit(seq)
			}
		}
		if seq.cache == nil || seq.held != nil || slices.ContainsFunc(batch, func(p part) bool { return p.sequence == seq }) {
			continue
		}
		p := part{sequence: seq, start: seq.cache.Len(), count: 1}
		if seq.uncached() != 1 {
			p.count = min(s.beforeStop(seq), seq.inStep(p.start, allowance))
			if seq.ScorePrompt {
				p.count = min(p.count, max(1, maxLogits/s.vocab))
				allowance = p.count
			}
			p.count = seq.Inputs.chunk(p.start, p.count)
			allowance = max(0, allowance-p.count)
		} else if seq.Draft != nil && !seq.frugal {
			p.draft = seq.Draft(seq.tokens)
			p.draft = p.draft[:min(len(p.draft), s.reach(seq)-len(seq.tokens))]
		}
		if p.count > 0 {
			batch, allowance = append(batch, p), max(0, allowance-seq.unencoded())
		}
		if len(batch) == s.config.MaxBatch {
			break
		}
	}
	if !s.measured && len(batch) > 0 { // Until the size of a page is known, risk only one.
		batch = batch[:1]
		first := &batch[0]
		first.count, first.draft = first.Inputs.chunk(first.start, min(first.count, backend.PageTokens)), nil
	}
	s.guess(batch)
	return s.fit(batch)
}

// allowance returns how many tokens of prompts a step may have.
func (s *Scheduler) allowance() int {
	generating := func(seq *sequence) bool { return seq.uncached() <= 1 }
	switch onCPU := s.device.IsCPU(); {
	case onCPU && slices.ContainsFunc(s.running, generating):
		return chunkShared
	case onCPU && s.pageBytes >= largePage:
		return chunkLarge
	}
	return chunkAlone
}

// leaderOf returns a running job that has yet to compute this one's memory or a good part of its start, or nil.
func (s *Scheduler) leaderOf(seq *sequence) *sequence {
	for _, other := range s.running {
		if !other.Unshared && other.unencoded() > 0 && seq.Inputs.MemoryHash == other.Inputs.MemoryHash {
			return other
		}
		if other.Unshared || other.uncached() < worthWaiting {
			continue
		}
		if seq.reusable(other, len(other.tokens))-other.cache.Len() >= worthWaiting {
			return other
		}
	}
	return nil
}

// admit gives a waiting job a cache.
func (s *Scheduler) admit(seq *sequence) {
	if seq.cache = seq.Cache; seq.cache == nil {
		seq.cache = nn.NewCache(s.config.KVDType)
		_ = life.Contain(func() error { // If the device has no room for a fork, the job starts from nothing.
			s.adoptPrefix(seq)
			return nil
		})
	}
	s.running = append(s.running, seq)
	if seq.started {
		return
	}
	seq.started, seq.tokens = true, slices.Clone(seq.tokens)
	seq.stopAt(len(seq.Prompt) - 1) // for the same prompt to be asked again
	if seq.Started != nil {
		seq.Started(max(seq.cache.Len(), len(seq.Inputs.source)-seq.unencoded()))
	}
	s.prepare(seq)
}
