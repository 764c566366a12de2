package schedule

import "slices"

// The caches of finished jobs are limited by number and to a share of the budget, so that a long-lived process
// settles well below it. The latest one always stays, because a conversation goes on from there.
const (
	maxFinished   = 32
	finishedShare = 4
)

// agreement returns how many of the sequence's first n tokens the other has too, with the same inputs.
func (seq *sequence) agreement(other *sequence, n int) int {
	if seq.long != other.long {
		return 0
	}
	return seq.Inputs.agreement(other.Inputs, commonPrefix(seq.tokens[:n], other.tokens))
}

// reusable returns how many of another's first n tokens could stand in for the start of the sequence.
func (seq *sequence) reusable(other *sequence, n int) int {
	return seq.agreement(other, seq.shared(min(n, seq.wanted)))
}

// adoptPrefix replaces the sequence's empty cache with as much of it as any other cache holds. Even with no tokens in
// common, that may be the keys and values of its memory.
func (s *Scheduler) adoptPrefix(seq *sequence) {
	if seq.frugal {
		return // It would inherit snapshots.
	}
	type offer struct {
		*sequence
		length int
	}
	var offers []offer
	for _, other := range slices.Backward(slices.Concat(s.finished, s.running)) {
		n := seq.reusable(other, other.cache.Len())
		if !other.Unshared && (n > 0 || seq.memoryPages() > 0 && other.memory != nil && seq.Inputs.MemoryHash == other.Inputs.MemoryHash) {
			offers = append(offers, offer{other, n})
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return b.length - a.length })

	var donor *sequence
	for _, o := range offers {
		if donor != nil && o.length <= seq.cache.Len() {
			break
		}
		fork := o.cache.Fork()
		if fork.Truncate(o.length) > seq.cache.Len() || donor == nil { // It may not be able to stop just there.
			seq.cache, fork, donor, seq.memory = fork, seq.cache, o.sequence, o.memory
		}
		fork.Reset()
	}
	if len(offers) > 0 && offers[0].length-seq.cache.Len() >= worthWaiting {
		seq.stopAt(offers[0].length) // A third prompt is likely to part there too.
	}
	if donor != nil && donor.draftCache != nil && seq.Limit > 0 {
		seq.draftCache = donor.draftCache.Fork()
		seq.draftCache.Truncate(seq.reusable(donor, len(donor.tokens)))
	}
	if slices.Contains(s.finished, donor) {
		s.finished = append(without(s.finished, donor), donor)
	}
}

// keep takes over the cache of a job that is ending, for later jobs to start from.
func (s *Scheduler) keep(seq *sequence) {
	if seq.Unshared || seq.cache == nil || seq.cache.Len() == 0 {
		return
	}
	kept := &sequence{Job: Job{Inputs: seq.Inputs}, tokens: seq.tokens[:seq.cache.Len()], cache: seq.cache, memory: seq.memory}
	kept.long, kept.draftCache, seq.cache, seq.draftCache = seq.long, seq.draftCache, nil, nil
	kept.keptBytes = kept.bytes()
	s.finished = slices.DeleteFunc(s.finished, func(old *sequence) bool {
		superseded := old.agreement(kept, len(old.tokens)) == len(old.tokens)
		if superseded {
			old.release()
		}
		return superseded
	})
	s.finished = append(s.finished, kept)
	for len(s.finished) > maxFinished || len(s.finished) > 1 && bytesOf(s.finished) > s.config.CacheBudget/finishedShare {
		s.forgetOldest()
	}
}

func (s *Scheduler) forgetOldest() {
	s.finished[0].release()
	s.finished = slices.Delete(s.finished, 0, 1)
}

func commonPrefix(a, b []int) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
