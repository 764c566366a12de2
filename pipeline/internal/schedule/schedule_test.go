package schedule

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tinyScheduler(t *testing.T, maxBatch int) *Scheduler {
	checkpoint := must(loader.Open(t.Context(), "../../../weights/tiny-llama"))
	config, dev := must(llama.ParseConfig(must(checkpoint.Config(t.Context())))), device.CPU(device.Threads(1))
	model := must(nn.Load(must(checkpoint.Weights(t.Context())), dev, func(p nn.Params) *llama.Model { return llama.Load(p, config) }))
	s := New(model, dev, Config{KVDType: tensor.F32, MaxBatch: maxBatch, QueueLimit: -1, CacheBudget: 1 << 30})
	t.Cleanup(func() {
		s.Close()
		checkpoint.Close()
	})
	return s
}

// A greedyJob takes the likeliest token, a number of times.
type greedyJob struct {
	Job
	ids   []int
	ended bool
	err   error
}

func newGreedyJob(first, length int) *greedyJob {
	j := &greedyJob{}
	j.Prompt = []int{first, 11, 12}
	j.Next = func(logits []float32) (int, bool, error) {
		id := slices.Index(logits, slices.Max(logits))
		j.ids = append(j.ids, id)
		return id, len(j.ids) == length, nil
	}
	j.Ended = func(err error) { j.ended, j.err = true, err }
	return j
}

func TestASmallRequestDoesNotWaitForLargeOnes(t *testing.T) {
	for _, c := range []struct{ requests, jobs, arrival int }{{1, 32, 50}, {12, 1, 50}, {12, 3, 50}, {12, 3, 3}} {
		synctest.Test(t, func(t *testing.T) {
			s, small := tinyScheduler(t, 4), newGreedyJob(20, 5)
			var arrived, left int
			small.Ended = func(error) { left = s.steps }
			for i := range c.requests {
				jobs := make([]Job, c.jobs)
				for j := range jobs {
					jobs[j] = newGreedyJob(30+i, 60).Job
					next := jobs[j].Next
					jobs[j].Next = func(logits []float32) (int, bool, error) {
						if arrived == 0 && s.steps == c.arrival {
							arrived = must(s.steps, s.Submit(t.Context(), small.Job))
						}
						return next(logits)
					}
				}
				must(0, s.Submit(t.Context(), jobs...))
			}
			if synctest.Wait(); len(small.ids) != 5 || left-arrived > 6 {
				t.Errorf("%+v: %d tokens took %d steps", c, len(small.ids), left-arrived)
			}
		})
	}
}

func TestAJobThatIsNotReadySitsStepsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, slow, other := tinyScheduler(t, 1), newGreedyJob(20, 9), newGreedyJob(20, 9)
		results := make(chan error)
		slow.Draft = func([]int) []int { return other.ids[len(slow.ids):] }
		slow.Prepare = func() func(context.Context) error {
			return func(context.Context) error { return <-results }
		}
		must(0, s.Submit(t.Context(), slow.Job))
		must(0, s.Submit(t.Context(), other.Job))
		if synctest.Wait(); !other.ended || len(slow.ids) > 0 {
			t.Fatalf("the other job has %d tokens, and the one that is not ready has %d", len(other.ids), len(slow.ids))
		}
		failure := errors.New("no mask")
		for range 8 {
			results <- nil
		}
		results <- failure
		if synctest.Wait(); !slices.Equal(slow.ids, other.ids[:8]) || !errors.Is(slow.err, failure) {
			t.Errorf("got %v and %v, want the start of %v", slow.ids, slow.err, other.ids)
		}
	})
}

func TestALentCacheStaysWithItsOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, all, last := tinyScheduler(t, 2), newGreedyJob(20, 6), newGreedyJob(20, 5)
		all.ScorePrompt, all.Unshared = true, true
		last.ScoreLast, last.Cache = 2, nn.NewCache(tensor.F32)
		must(0, s.Submit(t.Context(), all.Job, last.Job))
		if synctest.Wait(); len(last.ids) != 5 || !slices.Equal(last.ids, all.ids[1:]) {
			t.Errorf("got %v, want all but the first of %v", last.ids, all.ids)
		}
		if last.Cache.Len() != 6 || s.Stats().CacheBytes != 0 {
			t.Errorf("the owner has %d tokens, and the scheduler %d bytes", last.Cache.Len(), s.Stats().CacheBytes)
		}
	})
}

func TestAStalledJobGivesUpItsCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, first, stalled, other := tinyScheduler(t, 2), newGreedyJob(20, 5), newGreedyJob(20, 5), newGreedyJob(21, 5)
		must(0, s.Submit(t.Context(), first.Job))
		synctest.Wait()
		s.config.CacheBudget = s.pageBytes

		read := make(chan struct{})
		stalled.Prepare = func() func(context.Context) error {
			return func(context.Context) error {
				<-read
				return nil
			}
		}
		must(0, s.Submit(t.Context(), stalled.Job))
		synctest.Wait()
		must(0, s.Submit(t.Context(), other.Job))
		time.Sleep(time.Minute)
		if synctest.Wait(); len(other.ids) != 5 {
			t.Errorf("the job behind the stalled one has %d tokens and the error %v", len(other.ids), other.err)
		}
		close(read)
		if synctest.Wait(); !slices.Equal(stalled.ids, first.ids) {
			t.Errorf("the stalled job got %v and %v, want %v", stalled.ids, stalled.err, first.ids)
		}
	})
}
