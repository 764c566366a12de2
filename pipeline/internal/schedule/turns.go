package schedule

import (
	"cmp"
	"iter"
	"slices"
)

// contenders yields the jobs in the order of their claims to a place in the next step: the first of each request,
// then the second of each, and so on. A request starts more than its share of jobs only while places are idle.
func (s *Scheduler) contenders() iter.Seq[*sequence] {
	return func(yield func(*sequence) bool) {
		requests := s.requestsInTurn()
		share := max(1, s.config.MaxBatch/max(1, len(requests)))
		for round := 0; round < s.config.MaxBatch && len(requests) > 0; round++ {
			requests = slices.DeleteFunc(requests, func(r *request) bool { return round >= len(r.jobs) })
			for _, r := range requests {
				seq := r.jobs[round]
				mayRun := seq.cache != nil || round < share || len(s.running) < s.config.MaxBatch
				if mayRun && !yield(seq) {
					return
				}
			}
		}
	}
}

// requestsInTurn takes by turns the oldest request that is left, so that each is sure to finish, and the one that has
// been served least, so that a small one does not wait for large ones. The two lead in alternate steps.
func (s *Scheduler) requestsInTurn() []*request {
	leastServed := slices.Clone(s.requests)
	slices.SortStableFunc(leastServed, func(a, b *request) int { return cmp.Compare(a.served, b.served) })
	queues, turn := [2][]*request{s.requests, leastServed}, s.steps
	if len(s.requests) > 0 && s.requests[0].jobs[0].cache == nil {
		turn = 0 // Otherwise small requests could keep taking the memory that it is waiting for.
	}
	order := make([]*request, 0, len(s.requests))
	for _, r := range s.requests {
		r.placed = false
	}
	for ; len(order) < len(s.requests); turn++ {
		queue := &queues[turn%2]
		for (*queue)[0].placed {
			*queue = (*queue)[1:]
		}
		(*queue)[0].placed = true
		order = append(order, (*queue)[0])
	}
	return order
}
