package schedule

import (
	"fmt"
	"slices"
	"sort"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
	"github.com/wick/wick/nn"
)

// measure learns what memory costs from a cache that holds one page.
func (s *Scheduler) measure(cache *nn.Cache) {
	s.pageBytes, s.measured = cache.Bytes(), true
	const beyondAnyContext = 1 << 31
	s.tooLong = sort.Search(beyondAnyContext, func(tokens int) bool { return cache.BytesAt(tokens) > s.config.CacheBudget })
}

func (s *Scheduler) canNeverFit(seq *sequence) bool {
	return s.measured && len(seq.Prompt) >= s.tooLong
}

// refuse ends a job that does not fit in the budget even alone.
func (s *Scheduler) refuse(seq *sequence) {
	s.end(seq, fmt.Errorf("%w: %d tokens do not fit in %.3g MiB", ErrBudget, len(seq.tokens), float64(s.config.CacheBudget)/(1<<20)))
}

// hasRoom reports whether a job can start beside those that are running.
func (s *Scheduler) hasRoom(seq *sequence) bool {
	needed := s.bytesFor(len(seq.tokens) + 1)
	for _, other := range s.running {
		// A page to spare for each keeps a job that has just given way from coming straight back.
		needed += other.cache.Bytes() + s.growth(other, other.uncached()+backend.PageTokens)
	}
	return len(s.running) == 0 || needed <= s.config.CacheBudget
}

// fit makes room for a step within the cache budget, and returns what is left of the step.
func (s *Scheduler) fit(batch []part) []part {
	for len(batch) > 0 {
		needed := s.cacheBytes()
		for _, p := range batch {
			needed += s.growth(p.sequence, p.count+len(p.draft))
		}
		if needed <= s.config.CacheBudget {
			break
		}
		if len(s.finished) > 0 {
			s.forgetOldest()
			continue
		}
		youngest := s.running[len(s.running)-1]
		switch {
		case len(s.running) > 1:
			youngest.cache.Reset()
			youngest.cache, youngest.held = nil, nil
			s.running = without(s.running, youngest)
			s.wake()
		case len(batch[0].draft) > 0:
			batch[0].draft = nil
			continue
		default:
			s.refuse(youngest)
		}
		batch = slices.DeleteFunc(batch, func(p part) bool { return p.sequence == youngest })
	}
	return batch
}

// growth returns the most memory that more tokens can add to a sequence's cache.
func (s *Scheduler) growth(seq *sequence, tokens int) int {
	return s.bytesFor(seq.cache.Len()+tokens) - s.bytesFor(seq.cache.Len())
}

func (s *Scheduler) bytesFor(tokens int) int { return pagesFor(tokens) * s.pageBytes }

func pagesFor(tokens int) int { return round.DivUp(tokens, backend.PageTokens) }

func (s *Scheduler) cacheBytes() int { return bytesOf(s.running) + bytesOf(s.finished) }

func bytesOf(list []*sequence) (total int) {
	for _, seq := range list {
		total += seq.cache.Bytes()
	}
	return total
}
