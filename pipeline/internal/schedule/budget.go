package schedule

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

// patience is how long a job may sit steps out before it counts as stalled, and others may take its room.
const patience = time.Second

// traits are what a model's first step shows of its caches.
type traits struct {
	pageBytes   int  // of a page's worth of tokens in every layer
	fixedBytes  int  // whatever the length
	memoryPages int  // of the memory that fixedBytes counts
	tooLong     int  // the fewest tokens that are sure not to fit in the budget
	snapshots   bool // whether a cache needs them to go back
}

// measure learns the traits from a sequence that has had a step.
func (s *Scheduler) measure(seq *sequence) {
	const beyondAnyContext = 1 << 31
	cache := seq.cache
	s.fixedBytes, s.memoryPages, s.snapshots = cache.BytesAt(0), seq.memoryPages(), !cache.CanRewind()
	s.pageBytes, s.measured = cache.BytesAt(backend.PageTokens)-s.fixedBytes, true
	room := s.config.CacheBudget
	if s.memoryPages > 0 {
		room += s.fixedBytes // Another job's memory may be shorter.
	}
	s.tooLong = sort.Search(beyondAnyContext, func(tokens int) bool { return cache.BytesAt(tokens) > room })
}

func (seq *sequence) memoryPages() int {
	if seq.memory == nil {
		return pagesFor(len(seq.Inputs.source))
	}
	return pagesFor(seq.memory.Dim(0))
}

// fixedBytesOf returns what a sequence's cache takes whatever its length.
func (s *Scheduler) fixedBytesOf(seq *sequence) int {
	if s.memoryPages == 0 {
		return s.fixedBytes
	}
	return s.fixedBytes / s.memoryPages * seq.memoryPages()
}

func (s *Scheduler) canNeverFit(seq *sequence) bool {
	return s.measured && len(seq.Prompt) >= s.tooLong
}

// refuse ends a job that does not fit in the budget even alone.
func (s *Scheduler) refuse(seq *sequence) {
	tokens := len(seq.Inputs.source) + len(seq.tokens)
	s.end(seq, fmt.Errorf("%w: %d tokens do not fit in %.3g MiB", ErrBudget, tokens, float64(s.config.CacheBudget)/(1<<20)))
}

// hasRoom reports whether a job can start beside those that are running.
func (s *Scheduler) hasRoom(seq *sequence) bool {
	needed := s.fixedBytesOf(seq) + s.bytesFor(len(seq.tokens)+1) + s.forkBytes(seq, len(seq.tokens)+1)
	if s.snapshots {
		needed += 2 * s.fixedBytes // Most prompts get two.
	}
	for _, other := range s.running {
		// A page to spare for each keeps a job that has just given way from coming straight back.
		needed += other.bytes() + s.growth(other, other.uncached()+backend.PageTokens)
	}
	return len(s.running) == 0 || needed <= s.room()
}

// makeRoom reports whether a job can start, if need be in the room of stalled ones.
func (s *Scheduler) makeRoom(seq *sequence) bool {
	for !s.hasRoom(seq) {
		if !s.evictStalled() {
			return false
		}
	}
	return true
}

// evictStalled takes the cache of a stalled job, and reports whether there was one.
func (s *Scheduler) evictStalled() bool {
	for _, seq := range slices.Backward(s.running) {
		if seq.held != nil && time.Since(seq.heldAt) >= patience {
			s.evict(seq)
			return true
		}
	}
	return false
}

// evict makes a running job wait again, without its cache.
func (s *Scheduler) evict(seq *sequence) {
	seq.cache.Reset() // even if it is lent
	seq.release()
	seq.held, seq.confidence = nil, nil
	s.running = without(s.running, seq)
	s.wake()
}

// fit makes room for a step within the cache budget, and returns what is left of the step.
func (s *Scheduler) fit(batch []part) []part {
	for len(batch) > 0 {
		needed := s.cacheBytes()
		for _, p := range batch {
			needed += s.growth(p.sequence, p.count+len(p.draft))
			if s.needsSnapshot(p) {
				needed += s.fixedBytes
			}
		}
		if needed <= s.config.CacheBudget-s.share.heldByOthers() {
			break
		}
		if s.forgetElsewhere() {
			continue
		}
		if len(s.finished) > 0 {
			s.forgetOldest()
			continue
		}
		if needed <= s.room() || len(s.running) == 1 && needed <= s.config.CacheBudget {
			break
		}
		if s.evictStalled() {
			continue
		}
		youngest := s.running[len(s.running)-1]
		switch {
		case len(s.running) > 1:
			s.evict(youngest)
		case youngest.draftCache != nil:
			youngest.dropDraftCache()
			batch[0].draft, youngest.confidence, youngest.noDrafts = nil, nil, true
			continue
		case len(batch[0].draft) > 0:
			batch[0].draft = nil
			continue
		case s.snapshots && !youngest.frugal:
			youngest.frugal = true
			youngest.cache.Reset()
			youngest.dropForks()
			s.wake()
		default:
			s.refuse(youngest)
		}
		batch = slices.DeleteFunc(batch, func(p part) bool { return p.sequence == youngest })
	}
	return batch
}

// growth returns the most memory that more tokens can add to a sequence's cache.
func (s *Scheduler) growth(seq *sequence, tokens int) int {
	forks := s.forkBytes(seq, seq.cache.Len()+tokens) - seq.otherBytes
	if seq.cache.Len() == 0 {
		return max(0, s.fixedBytesOf(seq)-seq.cache.Bytes()) + s.bytesFor(tokens) + forks
	}
	return s.bytesFor(seq.cache.Len()+tokens) - s.bytesFor(seq.cache.Len()) + forks
}

func (s *Scheduler) bytesFor(tokens int) int { return pagesFor(tokens) * s.pageBytes }

func pagesFor(tokens int) int { return round.DivUp(tokens, backend.PageTokens) }

func (s *Scheduler) cacheBytes() int { return bytesOf(s.running) + bytesOf(s.finished) }

func (seq *sequence) bytes() int {
	if seq.keptBytes > 0 {
		return seq.keptBytes
	}
	if seq.draftCache == nil {
		return seq.cache.Bytes() + seq.otherBytes
	}
	return seq.cache.Bytes() + seq.draftCache.Bytes()
}

func bytesOf(list []*sequence) (total int) {
	for _, seq := range list {
		total += seq.bytes()
	}
	return total
}
