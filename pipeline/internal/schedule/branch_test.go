package schedule

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A wanderingJob branches at random, and compares its logits with those of a pass without a cache.
type wanderingJob struct {
	Job
	answers [][]int
	err     error
}

func newWanderingJob(t *testing.T, s *Scheduler, seed uint64, length int) *wanderingJob {
	j, model, random := &wanderingJob{err: errors.New("not ended")}, s.model, rand.New(rand.NewPCG(seed, 0))
	j.Prompt = slices.Repeat([]int{20 + int(seed), 11}, 28)
	j.answers = [][]int{j.Prompt}
	j.Branch = func(logits [][]float32) (next []Branch, _ error) {
		for i, tokens := range j.answers {
			whole := []nn.Sequence{{Tokens: len(tokens), SkipOutputs: len(tokens) - 1}}
			want := tensor.ToSlice[float32](runModel(model, tensor.Exact, tensor.FromSlice(s.device, tokens), whole))
			if !slices.EqualFunc(logits[i], want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-3 }) {
				t.Errorf("job %d has wrong logits for answer %d at token %d", seed, i, len(tokens))
			}
		}
		if len(j.answers[0]) == len(j.Prompt)+length {
			return nil, nil
		}
		var answers [][]int
		for i := range 2 + random.IntN(3) {
			next = append(next, Branch{random.IntN(len(logits)), 30 + i})
			answers = append(answers, append(slices.Clone(j.answers[next[i].Parent]), next[i].ID))
		}
		j.answers = answers
		return next, nil
	}
	j.Ended = func(err error) { j.err = err }
	return j
}

// flaky fails after every seventh pass, unless that is part of a retry.
type flaky struct {
	models.LanguageModel
	passes int
}

func (m *flaky) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	logits := m.LanguageModel.Forward(ids, step)
	if m.passes++; m.passes%7 == 0 && len(step.Sequences()) > 4 {
		panic("a passing fault")
	}
	return logits
}

func TestBranchesKeepTheirOwnCaches(t *testing.T) {
	for _, pages := range []int{1000, 9} { // With few pages, the jobs evict each other.
		synctest.Test(t, func(t *testing.T) {
			s := tinyScheduler(t, 4)
			must(0, s.Submit(t.Context(), newGreedyJob(20, 1).Job))
			synctest.Wait()
			s.config.CacheBudget = pages * s.pageBytes
			var jobs []*wanderingJob
			for seed := range uint64(3) {
				jobs = append(jobs, newWanderingJob(t, s, 1+seed, 16))
			}
			jobs[2].Cache, s.model = nn.NewCache(tensor.F32), &flaky{LanguageModel: s.model}
			must(0, s.Submit(t.Context(), jobs[0].Job, jobs[1].Job, jobs[2].Job))
			synctest.Wait()
			for i, j := range jobs {
				if j.err != nil {
					t.Errorf("with %d pages, job %d: %v", pages, i, j.err)
				}
			}
		})
	}
}

func TestBranchesCountAgainstTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := tinyScheduler(t, 4)
		must(0, s.Submit(t.Context(), newGreedyJob(20, 1).Job))
		synctest.Wait()
		s.config.CacheBudget = s.pageBytes
		job := newWanderingJob(t, s, 1, 4)
		must(0, s.Submit(t.Context(), job.Job))
		if synctest.Wait(); !errors.Is(job.err, ErrBudget) {
			t.Errorf("got %v", job.err)
		}
	})
}
