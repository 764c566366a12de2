package schedule

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/wick/wick/pipeline/internal/life"
)

func (s *Scheduler) run() {
	debug.SetPanicOnFault(true) // A mapped file may be cut short under us.
	for {
		err := life.Contain(func() error {
			for s.collect() {
				s.work()
			}
			return nil
		})
		if err == nil {
			return
		}
		s.abandon(err)
	}
}

// work runs a step, or waits until there may be one.
func (s *Scheduler) work() {
	s.resume()
	batch := s.plan()
	if s.publish(s.running); len(batch) > 0 {
		s.step(batch)
	} else if s.crowded {
		select {
		case <-s.woken:
		case <-time.After(patience): // A job that has the room may have stalled by then.
		}
	} else {
		<-s.woken
	}
}

// abandon ends the running jobs after a state has panicked between steps. It leaves every cache to the collector.
func (s *Scheduler) abandon(err error) {
	running := s.running
	s.running, s.finished = nil, nil
	for _, seq := range running {
		seq.cache, seq.draftCache = nil, nil
		s.end(seq, err)
	}
}

func (s *Scheduler) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// collect takes in new requests and ends the jobs that nobody wants or that can never fit. It reports whether
// the loop is to go on.
func (s *Scheduler) collect() bool {
	s.mu.Lock()
	s.requests, s.arrivals = append(s.requests, s.arrivals...), nil
	active := s.jobs > 0
	if s.active = active; !active {
		s.reading = reading{}
	}
	s.mu.Unlock()
	if !active {
		return false // Another loop may be running already.
	}
	for _, r := range slices.Clone(s.requests) {
		err := r.ctx.Err()
		for err != nil && len(r.jobs) > 0 {
			s.keep(r.jobs[0])
			s.end(r.jobs[0], err)
		}
	}
	for _, seq := range slices.Clone(s.running) { // It may have started before the size of a page was known.
		if s.canNeverFit(seq) {
			s.refuse(seq)
		}
	}
	return true
}

func (s *Scheduler) publish(running []*sequence) {
	stats := Stats{Running: min(len(running), s.config.MaxBatch), CacheBytes: s.declare(running)}
	s.mu.Lock()
	s.stats = stats
	s.mu.Unlock()
}

// end removes a job, and frees its cache unless keep has taken it.
func (s *Scheduler) end(seq *sequence, err error) {
	r, others := seq.request, without(slices.Clone(s.running), seq)
	if seq.cache != nil {
		seq.release()
	}
	s.publish(others)
	s.running, r.jobs = others, without(r.jobs, seq) // Only now, so that abandon finds the job if a state panics.
	s.mu.Lock()
	if s.jobs--; len(r.jobs) == 0 {
		s.requests = without(s.requests, r)
		r.leave()
	}
	s.mu.Unlock()
	s.wake()
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(s.life.Err(), err)
	}
	seq.Ended(err)
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
