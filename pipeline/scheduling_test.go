package pipeline_test

import (
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// together answers the prompts at once: the model's first step lasts until all of them are in the queue.
func together(t *testing.T, g *pipeline.Generator, model *spy, prompts [][]int, n int, opts ...pipeline.GenerateOption) ([]pipeline.Answer, []error) {
	var queued sync.Once
	watcher := model.after
	model.after = func(ids []int, step *nn.Step, logits *tensor.Tensor) *tensor.Tensor {
		queued.Do(func() {
			for load := g.Stats(); load.Running+load.Waiting < len(prompts); load = g.Stats() {
				runtime.Gosched()
			}
		})
		return watcher(ids, step, logits)
	}
	answers, errs := make([]pipeline.Answer, len(prompts)), make([]error, len(prompts))
	var wg sync.WaitGroup
	for i, prompt := range prompts {
		wg.Go(func() { answers[i], errs[i] = complete(t, g, prompt, n, opts...) })
	}
	wg.Wait()
	return answers, errs
}

func TestAnswersDoNotDependOnCompany(t *testing.T) {
	shared := randomIDs(0, 150)
	prompts := [][]int{shared, shared, shared[:64], shared[:65], append(shared[:100:100], randomIDs(1, 600)...), {17}, randomIDs(2, 70)}
	sampled := []pipeline.GenerateOption{pipeline.Temperature(0.5), pipeline.TopK(3), pipeline.Seed(1), pipeline.LogProbs(0)}
	for _, name := range []string{"tiny-llama", "tiny-mistral", "tiny-gemma3"} {
		var want []pipeline.Answer
		for _, prompt := range prompts {
			alone, _ := openSpy(t, name)
			want = append(want, succeed(complete(t, alone, prompt, 80, sampled...)))
		}
		probe, _ := openSpy(t, name)
		succeed(complete(t, probe, []int{17}, 1))
		tight := 14 * probe.Stats().CacheBytes // The longest sequence takes 13 pages.

		for _, budget := range []int{defaults.CacheBudget, tight} {
			g, model := openSpy(t, name, pipeline.CacheBudget(budget))
			widest := 0
			model.watch(func(sequences []nn.Sequence) {
				held := 0
				for _, seq := range sequences {
					held += seq.Cache.Bytes()
				}
				if widest = max(widest, len(sequences)); max(held, g.Stats().CacheBytes) > budget {
					t.Errorf("%s: the caches have passed the budget of %d", name, budget)
				}
			})
			got, errs := together(t, g, model, prompts, 80, sampled...)
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
			for i := range got {
				checkSameAnswer(t, got[i], want[i])
			}
			if widest < 2 || budget != tight && widest < len(prompts) {
				t.Errorf("%s: at most %d sequences shared a step", name, widest)
			}
		}
	}
}

func TestAJobThatGivesWayIsComputedAgain(t *testing.T) {
	alone, _ := openSpy(t, "tiny-llama")
	succeed(complete(t, alone, []int{17}, 1))
	g, model := openSpy(t, "tiny-llama", pipeline.CacheBudget(6*alone.Stats().CacheBytes))
	longest := 0
	model.watch(func(sequences []nn.Sequence) { longest = max(longest, sequences[len(sequences)-1].Tokens) })
	prompts := [][]int{{20}, {21}}
	got, _ := together(t, g, model, prompts, 300)
	for i, prompt := range prompts {
		checkSameAnswer(t, got[i], succeed(complete(t, alone, prompt, 300)))
	}
	if longest == 1 {
		t.Error("no job gave way")
	}
	if answer, err := complete(t, g, []int{22}, 500); !errors.Is(err, pipeline.ErrCacheBudget) || len(answer.Pieces) != 6*64 {
		t.Errorf("past the budget: got %d pieces and %v", len(answer.Pieces), err)
	}
}

func TestPrefixesAreComputedOnce(t *testing.T) {
	g, model := openSpy(t, "tiny-llama")
	computed := 0
	model.watch(func(sequences []nn.Sequence) {
		for _, seq := range sequences {
			computed += seq.Tokens
		}
	})
	prefix := randomIDs(0, 700)
	together(t, g, model, [][]int{append(prefix[:700:700], 3), append(prefix[:700:700], 4), append(prefix[:700:700], 5)}, 1)
	answer := succeed(complete(t, g, append(prefix[:333:333], 6, 7), 1))
	if computed != 700+3+2 || answer.CachedTokens != 333 {
		t.Errorf("computed %d tokens, and found %d cached", computed, answer.CachedTokens)
	}
}

func TestLongPromptsGoInChunks(t *testing.T) {
	g, model := openSpy(t, "tiny-llama")
	succeed(complete(t, g, []int{3}, 1))
	var chunks []int
	model.watch(func(sequences []nn.Sequence) { chunks = append(chunks, sequences[0].Tokens) })
	succeed(complete(t, g, randomIDs(0, 1100), 2))
	if want := []int{512, 512, 76, 1}; !slices.Equal(chunks, want) {
		t.Errorf("alone: got steps of %v, want %v", chunks, want)
	}

	chunks = nil
	model.watch(func(sequences []nn.Sequence) {
		if len(sequences) == 2 {
			chunks = append(chunks, max(sequences[0].Tokens, sequences[1].Tokens))
		}
	})
	for range g.GenerateIDs(t.Context(), []int{4}) {
		succeed(complete(t, g, randomIDs(1, 150), 1))
		break
	}
	g.Close()
	if want := []int{64, 64, 22}; !slices.Equal(chunks, want) {
		t.Errorf("beside a stream: got chunks of %v, want %v", chunks, want)
	}
}

func TestAFaultFailsOnlyItsOwnRequest(t *testing.T) {
	const misuse, crash, overflow = 3, 4, 5
	g, model := openSpy(t, "tiny-mistral")
	healthy := randomIDs(0, 200)
	want := succeed(complete(t, g, healthy, 20))
	model.after = func(ids []int, step *nn.Step, logits *tensor.Tensor) *tensor.Tensor {
		values, row := tensor.ToSlice[float32](logits), 0
		for _, seq := range step.Sequences() {
			switch own := ids[:seq.Tokens]; {
			case len(own) > 1 && own[0] == misuse:
				logits.Reshape(7, 7)
			case len(own) > 1 && own[0] == crash:
				_ = own[len(own)]
			case len(own) > 1 && own[0] == overflow:
				values[row*logits.Dim(1)+9] = float32(math.NaN())
			}
			ids, row = ids[seq.Tokens:], row+seq.Tokens-seq.SkipOutputs
		}
		return tensor.FromSlice(logits, values, logits.Shape()...)
	}
	got, errs := together(t, g, model, [][]int{{misuse, 1}, {crash, 1}, {overflow, 1}, healthy}, 20)
	for i, cause := range []string{"Reshape", "scheduling_test.go", "not finite"} {
		if errs[i] == nil || !strings.Contains(errs[i].Error(), cause) {
			t.Errorf("got %v, want an error that names %s", errs[i], cause)
		}
	}
	checkSameAnswer(t, got[3], want)
}

func TestASlowReaderHoldsUpNobody(t *testing.T) {
	g, _ := openSpy(t, "tiny-llama")
	next, stop := iter.Pull2(g.GenerateIDs(t.Context(), []int{20}, pipeline.MaxTokens(300)))
	defer stop()
	if _, err, _ := next(); err != nil {
		t.Fatal(err)
	}
	succeed(complete(t, g, []int{21}, 400))
	pieces := 1
	for _, err, ok := next(); ok && err == nil; _, err, ok = next() {
		pieces++
	}
	if pieces != 300 {
		t.Errorf("the slow reader got %d pieces", pieces)
	}
}

func TestQueueCancellationAndClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, model := openSpy(t, "tiny-llama", pipeline.MaxBatch(1), pipeline.QueueLimit(1))
		allowed := make(chan struct{})
		model.watch(func([]nn.Sequence) { <-allowed })
		start := func(ctx context.Context) *error {
			err := new(error)
			go func() { _, *err = pipeline.Collect(g.GenerateIDs(ctx, []int{20})) }()
			synctest.Wait()
			return err
		}
		ctx, cancel := context.WithCancel(t.Context())
		first, second, third := start(ctx), start(t.Context()), start(t.Context())
		if load := g.Stats(); !errors.Is(*third, pipeline.ErrBusy) || load.Running != 1 || load.Waiting != 1 {
			t.Errorf("with a full queue: got %v and %+v", *third, load)
		}

		cancel()
		synctest.Wait()
		if !errors.Is(*first, context.Canceled) {
			t.Errorf("in the middle of a step, a cancelled request got %v", *first)
		}
		allowed <- struct{}{}
		synctest.Wait()
		if load := g.Stats(); load.Running != 1 || load.Waiting != 0 {
			t.Errorf("one step after a cancellation: %+v", load)
		}

		go g.Close()
		synctest.Wait()
		allowed <- struct{}{}
		synctest.Wait()
		if late := start(t.Context()); !errors.Is(*second, pipeline.ErrClosed) || !errors.Is(*late, pipeline.ErrClosed) {
			t.Errorf("after Close: got %v and %v", *second, *late)
		}
	})
}

func TestPromptLookupSavesStepsAndChangesNothing(t *testing.T) {
	for _, name := range []string{"tiny-llama", "tiny-mistral", "tiny-gemma3"} {
		g, model := openSpy(t, name)
		steps := 0
		model.watch(func([]nn.Sequence) { steps++ })
		// Three tokens at random make many guesses, both right and wrong.
		opts := []pipeline.GenerateOption{
			pipeline.Temperature(1), pipeline.Seed(1), pipeline.LogitBias(map[int]float64{20: 50, 21: 50, 22: 50}), pipeline.LogProbs(0),
		}
		want := succeed(complete(t, g, []int{20, 21}, 300, opts...))
		steps = 0
		checkSameAnswer(t, succeed(complete(t, g, []int{20, 21}, 300, append(opts, pipeline.PromptLookup(true))...)), want)
		if steps > 270 {
			t.Errorf("%s: 300 tokens took %d steps", name, steps)
		}
		prompt := slices.Repeat(randomIDs(0, 5), 20)
		checkSameAnswer(t, succeed(complete(t, g, prompt, 200, pipeline.PromptLookup(true))), succeed(complete(t, g, prompt, 200)))
	}
}

func TestBenchmarkComputesEveryTokenThatItCounts(t *testing.T) {
	g, model := openSpy(t, "tiny-mistral")
	computed, widest := 0, 0
	model.watch(func(sequences []nn.Sequence) {
		for _, seq := range sequences {
			computed += seq.Tokens
		}
		widest = max(widest, len(sequences))
	})
	speed := succeed(g.Benchmark(t.Context(), pipeline.BenchmarkOptions{Prefill: 100, Decode: 90, Depth: 200, Streams: 3, Repeat: 2}))
	if want := 64 + 200 + 3*(4+2*100+4+2*90); computed != want || widest != 3 || speed.Prefill <= 0 || speed.Decode <= 0 {
		t.Errorf("computed %d tokens, not %d, in up to %d streams: %+v", computed, want, widest, speed)
	}
}
