package schedule

import "slices"

// needsSnapshot reports whether a later job, or a wrong guess, may have to go back to the start of a part.
func (s *Scheduler) needsSnapshot(p part) bool {
	return s.snapshots && !p.frugal && (len(p.draft) > 0 || !p.Unshared && p.start > 0 && p.start < len(p.Prompt))
}

// stopAt asks for a chunk of the prompt to end at the given length, so that the cache gets a snapshot there.
func (seq *sequence) stopAt(length int) {
	if i, known := slices.BinarySearch(seq.stops, length); !known {
		seq.stops = slices.Insert(seq.stops, i, length)
	}
}

// beforeStop returns the most tokens that the sequence's next chunk may have.
func (s *Scheduler) beforeStop(seq *sequence) int {
	next, _ := slices.BinarySearch(seq.stops, seq.cache.Len()+1)
	if !s.snapshots || seq.Unshared || seq.frugal || next == len(seq.stops) {
		return seq.uncached()
	}
	return seq.stops[next] - seq.cache.Len()
}
