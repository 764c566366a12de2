package pipeline

import (
	"context"
	"math"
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
		window := [][]int{ids[i*opts.Window:][:opts.Window]}
		if err := g.score(ctx, window, 0, false, func(p Piece) { total += p.Token.LogProb }); err != nil {
			return Perplexity{}, err
		}
		result.Windows++
		result.Tokens += opts.Window - 1
		result.Value = math.Exp(-total / float64(result.Tokens))
		if opts.Progress != nil {
			opts.Progress(result, windows)
		}
	}
	return result, nil
}
