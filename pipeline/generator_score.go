package pipeline

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
)

// Score returns how likely the model finds each token of each prompt, given those before it. A prompt's first token
// has no piece, and the others' have only Token and the top likeliest tokens in their place, as with [LogProbs].
// The prompts are one request, and an answer to one of them that follows soon does not compute it again.
func (g *Generator) Score(ctx context.Context, prompts [][]int, top int) ([][]Piece, error) {
	if top < 0 {
		return nil, invalid("the number of top log-probabilities must be 0 or more, not %d", top)
	}
	scores := make([][]Piece, len(prompts))
	collect := func(p Piece) { scores[p.Index] = append(scores[p.Index], p) }
	if err := g.score(ctx, prompts, top, true, collect); err != nil {
		return nil, err
	}
	return scores, nil
}

// score calls each, on the scheduler's goroutine, with the pieces that Score returns. keep says whether later requests
// may start from the prompts' caches.
func (g *Generator) score(ctx context.Context, prompts [][]int, top int, keep bool, each func(Piece)) error {
	if g.info.MemoryWidth > 0 {
		return invalid("an encoder-decoder cannot score a text alone, since it predicts only its answer to another")
	}
	var jobs []schedule.Job
	ended := make(chan error, len(prompts))
	for i, ids := range prompts {
		if err := g.checkPrompt(ids); err != nil {
			return err
		}
		if len(ids) == 1 {
			continue
		}
		ids = slices.Clone(ids)
		targets := ids[1:]
		jobs = append(jobs, schedule.Job{
			Prompt: slices.Clip(ids[:len(ids)-1]), ScorePrompt: true, Unshared: !keep,
			Next: func(logits []float32) (int, bool, error) {
				piece := scoredPiece(logits, targets[0], top)
				if p := piece.Token.LogProb; math.IsNaN(p) || math.IsInf(p, 0) {
					return 0, false, fmt.Errorf("scoring token %d: %w", targets[0], sample.ErrNotFinite)
				}
				piece.Index, targets = i, targets[1:]
				each(piece)
				return piece.Token.ID, len(targets) == 0, nil
			},
			Ended: func(err error) { ended <- err },
		})
	}
	if jobs == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := g.scheduler.Submit(ctx, jobs...)
	for left := len(jobs); left > 0 && err == nil; left-- {
		select {
		case err = <-ended:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// scoredPiece returns a piece with the log-probabilities of a token, and of the top likeliest in its place.
func scoredPiece(logits []float32, id, top int) Piece {
	piece := Piece{Token: Token{id, sample.LogProb(logits, id)}}
	logSum := float64(logits[id]) - piece.Token.LogProb
	for _, other := range sample.Top(nil, logits, min(top, len(logits))) {
		piece.Top = append(piece.Top, Token{other.ID, float64(other.Value) - logSum})
	}
	return piece
}
