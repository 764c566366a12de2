package pipeline

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wick/wick/pipeline/internal/schedule"
)

// BenchmarkOptions are the settings of [Generator.Benchmark].
type BenchmarkOptions struct {
	Prefill int // tokens in the timed prompt; 0 skips that part
	Decode  int // tokens generated one by one; 0 skips that part
	Depth   int // tokens in the cache when each run starts
	Streams int // requests that run at once; 0 means 1
	Repeat  int // runs of each part; 0 means 1
}

// BenchmarkResult holds the median rates of a benchmark, in tokens a second over all streams. A skipped part has 0.
type BenchmarkResult struct {
	Prefill, Decode float64
}

// Benchmark times greedy generation from random tokens, after a short warm-up. It takes the same path as any other
// request, from the queue to the decoded text. The generator should be otherwise idle.
func (g *Generator) Benchmark(ctx context.Context, opts BenchmarkOptions) (speed BenchmarkResult, err error) {
	switch context := g.info.ContextLength; {
	case min(opts.Prefill, opts.Decode, opts.Depth, opts.Streams, opts.Repeat) < 0:
		return speed, invalid("a benchmark's sizes must not be negative")
	case opts.Prefill > context-opts.Depth || opts.Decode > context-opts.Depth-1:
		return speed, fmt.Errorf("%w: a depth of %d and %d more tokens do not fit in the model's context of %d",
			ErrTooLong, opts.Depth, max(opts.Prefill, opts.Decode+1), context)
	case opts.Depth > 0 && g.HasEncoder():
		return speed, invalid("an encoder reads each prompt whole, so it has no depth")
	case opts.Streams > g.options.MaxBatch:
		return speed, invalid("%d streams do not fit in a batch of %d", opts.Streams, g.options.MaxBatch)
	}
	b := benchmark{generator: g, streams: max(1, opts.Streams), random: rand.New(rand.NewPCG(1, 2))}
	// Weights are read and packed when they are first used, and it takes this many tokens to reach most experts.
	if _, err := b.run(ctx, [][]int{b.extend(nil, min(64, max(opts.Prefill, opts.Decode, 1)))}, 1, false); err != nil {
		return speed, err
	}
	b.held = b.extend(nil, opts.Depth)
	if opts.Depth > 0 {
		if _, err := b.run(ctx, [][]int{b.held}, 1, true); err != nil {
			return speed, err
		}
	}
	if speed.Prefill, err = b.median(ctx, opts.Repeat, opts.Prefill, func(n int) (int, int) { return n, 1 }); err != nil {
		return speed, err
	}
	speed.Decode, err = b.median(ctx, opts.Repeat, opts.Decode, func(n int) (int, int) { return 1, n })
	return speed, err
}

type benchmark struct {
	generator *Generator
	streams   int
	random    *rand.Rand
	held      []int // the tokens that each run finds in the cache
}

// median returns the rate of runs that compute the given number of tokens, with the lengths that shape gives.
func (b *benchmark) median(ctx context.Context, repeat, tokens int, shape func(tokens int) (prompt, answer int)) (float64, error) {
	if tokens == 0 {
		return 0, nil
	}
	const warmUp = 4
	var rates []float64
	for n := min(tokens, warmUp); len(rates) <= max(1, repeat); n = tokens {
		prompt, answer := shape(n)
		prompts := make([][]int, b.streams)
		for i := range prompts {
			prompts[i] = b.extend(b.held, prompt)
		}
		rate, err := b.run(ctx, prompts, answer, false)
		if err != nil {
			return 0, err
		}
		rates = append(rates, rate)
	}
	rates = slices.Sorted(slices.Values(rates[1:]))
	return (rates[(len(rates)-1)/2] + rates[len(rates)/2]) / 2, nil
}

// run answers the prompts together, and returns the rate of the tokens that were computed. Only if it is to keep
// them can later runs find them in the cache.
func (b *benchmark) run(ctx context.Context, prompts [][]int, answer int, keep bool) (float64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := b.generator.newRequest([]GenerateOption{Temperature(0), Stop(), StopIDs(), PromptLookup(false)})
	if err != nil {
		return 0, err
	}
	r.maxSeconds = math.Inf(1)
	began, out := time.Now(), newOutbox(len(prompts))
	streams, jobs := make([]*stream, len(prompts)), make([]schedule.Job, len(prompts))
	for i, prompt := range prompts {
		if err := b.generator.checkPrompt(prompt); err != nil {
			return 0, err
		}
		limit := min(answer, max(1, b.generator.info.ContextLength-len(prompt)))
		from := start{ids: prompt}
		if b.generator.HasEncoder() {
			from = b.generator.sourceStart(prompt)
		}
		from.splitter, from.maxTokens = noThoughts, limit
		streams[i] = b.generator.newStream(r, from, 0, i, out)
		jobs[i] = streams[i].job()
		jobs[i].Unshared, jobs[i].Limit = !keep, 0
	}
	if err := b.generator.scheduler.Submit(ctx, jobs...); err != nil {
		return 0, err
	}
	if err := out.drain(ctx, func(Piece) bool { return true }); err != nil {
		return 0, err
	}
	computed := 0
	for _, s := range streams {
		if !keep && s.finish.CachedTokens < len(b.held) {
			return 0, fmt.Errorf("%w: it cannot hold a depth of %d for every stream", ErrCacheBudget, len(b.held))
		}
		computed += len(s.finish.PromptIDs) - s.finish.CachedTokens + s.finish.AnswerTokens - 1
	}
	return float64(computed) / time.Since(began).Seconds(), nil
}

// extend returns a copy of the tokens, followed by n random ones.
func (b *benchmark) extend(tokens []int, n int) []int {
	tokens = slices.Clone(tokens)
	for range n {
		tokens = append(tokens, b.random.IntN(b.generator.info.VocabSize))
	}
	return tokens
}
