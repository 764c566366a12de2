package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/pipeline/internal/thought"
)

// Answers yields n answers to each prompt, as one request: its schema is compiled once, each prompt is encoded once,
// and together the answers get one request's share of the batch.
//
// Their pieces come mixed, and a piece's Index says whose it is: n times its prompt's index, plus its number among
// that prompt's answers. An error ends them all. Of a prompt's answers, the first is drawn with the [Seed] itself,
// or is the best that [Beams] find.
func (g *Generator) Answers(
	ctx context.Context, prompts []Input, n int, opts ...GenerateOption,
) iter.Seq2[Piece, error] {
	return func(yield func(Piece, error) bool) {
		if err := g.answer(ctx, prompts, n, opts, func(p Piece) bool { return yield(p, nil) }); err != nil {
			yield(Piece{}, err)
		}
	}
}

func (g *Generator) answer(
	ctx context.Context, prompts []Input, n int, opts []GenerateOption, deliver func(Piece) bool,
) error {
	if len(prompts) == 0 || n < 1 {
		return invalid("a request needs a prompt and at least one answer to it, not %d and %d", len(prompts), n)
	}
	r, starts, err := g.prepare(ctx, prompts, opts)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	searches, err := r.searches(n)
	if err != nil {
		return err
	}
	for i := range starts {
		if err := g.lookAt(ctx, r, &starts[i]); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	if r.textRule != nil || r.callRule != nil {
		r.masks = g.grammars.Open(r.compiler.Size(), g.vocabulary(), r.stopIDs, r.markers)
		if r.masks == nil {
			return fmt.Errorf("the requests in progress have too many large schemas: %w", ErrBusy)
		}
		defer r.masks.Close()
	}

	var jobs []schedule.Job
	out := newOutbox(len(prompts) * n)
	for p, from := range starts {
		if searches {
			jobs = append(jobs, g.searchJob(r, from, p*n, n, out))
			continue
		}
		for i := range n {
			// The stride keeps the answers apart from those of neighbouring seeds.
			jobs = append(jobs, g.newStream(r, from, r.sampling.Seed+uint64(i)<<40, p*n+i, out).job())
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := g.scheduler.Submit(ctx, jobs...); err != nil {
		return err
	}
	return out.drain(ctx, deliver)
}

// PromptIDs returns the tokens that the model would read for a prompt with these options, without running it.
func (g *Generator) PromptIDs(ctx context.Context, prompt Input, opts ...GenerateOption) ([]int, error) {
	_, starts, err := g.prepare(ctx, []Input{prompt}, opts)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return starts[0].prompt(), nil
}

// A start is what the answers to one prompt share.
type start struct {
	ids        []int            // what the decoder reads
	source     []int            // what an encoder reads, or nil
	inputs     *schedule.Inputs // or nil
	startsText bool             // an answer is a text of its own, and not the rest of the prompt
	maxTokens  int
	splitter   thought.Splitter
	rule       *grammar.Rule // or nil
	images     []placedImage
}

// prepare does all the work on a request that needs no model, in its turn among that of other requests.
func (g *Generator) prepare(ctx context.Context, prompts []Input, opts []GenerateOption) (*request, []start, error) {
	r, err := g.newRequest(opts)
	if err != nil {
		return nil, nil, err
	}
	if r.vision, err = g.visionFor(ctx, prompts); err != nil {
		return nil, nil, err
	}
	starts := make([]start, len(prompts))
	err = fair.Preparation.Run(ctx, 0, func(ctx context.Context) error {
		if err := g.constrain(ctx, r); err != nil {
			return err
		}
		if slices.ContainsFunc(prompts, func(p Input) bool { return p.kind == chatPrompt }) {
			r.thoughtMarkers = g.mark(r, g.thoughtStyle().Tags())
		}
		for i, prompt := range prompts {
			ids, turn, err := g.encodePrompt(ctx, prompt, r)
			if err != nil {
				return err
			}
			rule, err := turn.rule(ctx, r)
			if err != nil {
				return err
			}
			if starts[i], err = g.startOf(prompt, ids, r); err != nil {
				return err
			}
			starts[i].splitter, starts[i].rule, starts[i].images = turn.splitter, rule, turn.images
		}
		return nil
	})
	return r, starts, err
}
