package schedule

import (
	"slices"

	"github.com/wick/wick/nn"
)

// The caches of finished jobs are limited by number and to a share of the budget, so that a long-lived process
// settles well below it. The latest one always stays, because a conversation goes on from there.
const (
	maxFinished   = 32
	finishedShare = 4
)

// reusable returns how many of the given tokens could stand in for the start of the sequence.
func (seq *sequence) reusable(tokens []int) int { return commonPrefix(seq.tokens[:seq.wanted], tokens) }

func (seq *sequence) cached() []int { return seq.tokens[:seq.cache.Len()] }

// longestPrefix returns a new cache with as much of the sequence as any other cache holds.
func (s *Scheduler) longestPrefix(seq *sequence) *nn.Cache {
	best := nn.NewCache(s.config.KVDType)
	var donor *sequence
	for _, other := range slices.Backward(slices.Concat(s.finished, s.running)) {
		n := seq.reusable(other.cached())
		if other.Unshared || n <= best.Len() {
			continue
		}
		fork := other.cache.Fork()
		if fork.Truncate(n) == n { // A sliding window may have moved past that point.
			best, fork, donor = fork, best, other
		}
		fork.Reset()
	}
	if slices.Contains(s.finished, donor) {
		s.finished = append(without(s.finished, donor), donor)
	}
	return best
}

// keep takes over the cache of a job that is ending, for later jobs to start from.
func (s *Scheduler) keep(seq *sequence) {
	if seq.Unshared || seq.cache == nil || seq.cache.Len() == 0 {
		return
	}
	kept := &sequence{tokens: seq.cached(), cache: seq.cache}
	seq.cache = nil
	s.finished = slices.DeleteFunc(s.finished, func(old *sequence) bool {
		superseded := commonPrefix(old.tokens, kept.tokens) == len(old.tokens)
		if superseded {
			old.cache.Reset()
		}
		return superseded
	})
	s.finished = append(s.finished, kept)
	for len(s.finished) > maxFinished || len(s.finished) > 1 && bytesOf(s.finished) > s.config.CacheBudget/finishedShare {
		s.forgetOldest()
	}
}

func (s *Scheduler) forgetOldest() {
	s.finished[0].cache.Reset()
	s.finished = slices.Delete(s.finished, 0, 1)
}

func commonPrefix(a, b []int) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
