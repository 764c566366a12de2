package schedule

import "math"

// A model with LongRoPE turns every token differently once a sequence has outgrown its short context.

// outgrow empties the cache of a sequence that has just done so.
func (s *Scheduler) outgrow(seq *sequence) {
	if len(seq.tokens) <= s.reach(seq) {
		return
	}
	if seq.long = true; seq.cache != nil {
		seq.cache.Reset()
		seq.dropForks()
	}
}

// reach returns the most tokens that a sequence can have with the cache that it has.
func (s *Scheduler) reach(seq *sequence) int {
	if s.short == 0 || seq.long {
		return math.MaxInt
	}
	return s.short
}
