package pipeline

import (
	"context"
	"fmt"
	"math"

	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
)

// PerplexityOptions are the settings of [Generator.Perplexity].
type PerplexityOptions struct {
	// Window is the number of tokens that are scored together, from 2 to the model's context length.
	Window int
	// Progress, if not nil, receives the result so far after each window, and the number of windows in all.
	Progress func(sofar Perplexity, windows int)
}

// Perplexity says how well a model predicts a text.
type Perplexity struct {
	Value   float64 // e to the mean negative log-probability of a token
	Tokens  int     // the number scored
	Windows int
}

// Perplexity cuts a text's tokens into consecutive windows, dropping any remainder, and scores all but the first
// token of each.
func (g *Generator) Perplexity(ctx context.Context, text string, opts PerplexityOptions) (Perplexity, error) {
	if opts.Window < 2 || opts.Window > g.info.ContextLength {
		return Perplexity{}, invalid("a window must have from 2 tokens to the model's context of %d, not %d", g.info.ContextLength, opts.Window)
	}
	ids := g.tokenizer.Encode(text)
	windows := len(ids) / opts.Window
	if windows == 0 {
		return Perplexity{}, invalid("the text has %d tokens, less than a window of %d; give a longer text or a shorter window", len(ids), opts.Window)
	}
	var result Perplexity
	var total float64
	for i := range windows {
		logProb, err := g.score(ctx, ids[i*opts.Window:][:opts.Window])
		if err != nil {
			return Perplexity{}, err
		}
		total += logProb
		result.Windows++
		result.Tokens += opts.Window - 1
		result.Value = math.Exp(-total / float64(result.Tokens))
		if opts.Progress != nil {
			opts.Progress(result, windows)
		}
	}
	return result, nil
}

// score returns the log-probability of all but the first of the tokens.
func (g *Generator) score(ctx context.Context, ids []int) (float64, error) {
	if err := g.checkPrompt(ids); err != nil {
		return 0, err
	}
	var total float64
	targets := ids[1:]
	ended := make(chan error, 1)
	err := g.scheduler.Submit(ctx, schedule.Job{
		Prompt: ids[:len(ids)-1], ScorePrompt: true, Unshared: true,
		Next: func(logits []float32) (int, bool, error) {
			total += sample.LogProb(logits, targets[0])
			if math.IsNaN(total) || math.IsInf(total, 0) {
				return 0, false, fmt.Errorf("scoring token %d: %w", targets[0], sample.ErrNotFinite)
			}
			targets = targets[1:]
			return 0, len(targets) == 0, nil
		},
		Ended: func(err error) { ended <- err },
	})
	if err != nil {
		return 0, err
	}
	select {
	case err := <-ended:
		return total, err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
