package schedule

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
)

// sharing returns two schedulers on one device, with a budget of some pages between them.
func sharing(t *testing.T, pages int) (a, b *Scheduler, pageBytes int) {
	alone := tinyScheduler(t, 8)
	measure := func(s *Scheduler) {
		job := newGreedyJob(20, 1)
		job.Unshared = true
		must(0, s.Submit(t.Context(), job.Job))
		synctest.Wait()
	}
	measure(alone)
	config := alone.config
	config.CacheBudget, config.SharesBudget = pages*alone.pageBytes, true
	a, b = New(alone.model, alone.device, config), New(alone.model, alone.device, config)
	for _, s := range []*Scheduler{a, b} {
		t.Cleanup(s.Close)
		measure(s)
	}
	return a, b, alone.pageBytes
}

func TestAnIdleModelGivesUpItsCachesToAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, page := sharing(t, 3)
		for _, c := range []struct {
			s                *Scheduler
			tokens, inA, inB int
		}{{a, 5, 1, 0}, {b, 70, 1, 2}, {b, 140, 0, 3}, {a, 5, 1, 0}} {
			job := newGreedyJob(20, c.tokens)
			must(0, c.s.Submit(t.Context(), job.Job))
			synctest.Wait()
			inA, inB := a.Stats().CacheBytes/page, b.Stats().CacheBytes/page
			if job.err != nil || inA != c.inA || inB != c.inB {
				t.Errorf("after %d tokens: %v, with %d and %d pages, want %d and %d",
					c.tokens, job.err, inA, inB, c.inA, c.inB)
			}
		}
	})
}

func TestBusyModelsSplitTheirBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, page := sharing(t, 8)
		// submit starts eight jobs, which pause until resume is closed.
		submit := func(s *Scheduler, resume chan struct{}) (jobs []*greedyJob) {
			var all []Job
			for i := range 8 {
				job := newGreedyJob(20+i, 5)
				job.Prepare = func() func(context.Context) error {
					return func(context.Context) error { <-resume; return nil }
				}
				jobs, all = append(jobs, job), append(all, job.Job)
			}
			must(0, s.Submit(t.Context(), all...))
			synctest.Wait()
			return jobs
		}
		resume := make(chan struct{})
		first := submit(a, resume)
		alone := len(a.running)
		second := submit(b, resume)
		beside, held := len(b.running), a.Stats().CacheBytes+b.Stats().CacheBytes
		if beside < 2 || beside >= alone || held > 8*page {
			t.Errorf("%d jobs run alone, and %d beside those", alone, beside)
		}
		close(resume)
		synctest.Wait()
		for i, job := range second {
			if job.err != nil || len(job.ids) != 5 || !slices.Equal(job.ids, first[i].ids) {
				t.Errorf("job %d: got %v and %v, want %v", i, job.ids, job.err, first[i].ids)
			}
		}
	})
}
