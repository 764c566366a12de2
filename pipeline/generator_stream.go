package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/pipeline/internal/thought"
	"github.com/wick/wick/tokenizer"
)

// stream turns the logits of one answer into pieces, on the scheduler's goroutine.
type stream struct {
	request *request
	from    start
	index   int
	out     *outbox

	settings sample.Settings
	sampler  *sample.Sampler  // only while the answer runs, since its buffers are as long as the vocabulary
	matcher  *grammar.Matcher // or nil
	scribe   scribe
	cut      int // the length at which it ends, if nothing ends it sooner

	began  time.Time
	finish Finish
	last   Piece // held back until the job has ended, so that its reader finds the cache and the queue settled
}

func (g *Generator) newStream(r *request, from start, seed uint64, index int, out *outbox) *stream {
	s := &stream{
		request: r, from: from, index: index, out: out,
		settings: r.sampling,
		scribe:   g.newScribe(r, from),
		cut:      from.maxTokens,
		began:    time.Now().Add(-r.looking),
		finish:   Finish{PromptIDs: from.prompt()},
	}
	s.settings.Seed, s.settings.MaxTokens, s.settings.StopIDs = seed, from.maxTokens, r.stopIDs
	s.settings.Source = from.source
	if from.rule != nil {
		s.matcher = r.masks.NewMatcher(from.rule)
		s.settings.Constraint = s.matcher
	}
	if thoughts := &s.scribe.thoughts; r.thoughtBudget >= 0 && thoughts.Phase <= thought.Thinking {
		ending := g.tokenizer.Encode(thoughts.Style.Ending(r.calls != nil), tokenizer.WithoutSpecialTokens())
		if g.checkIDs(slices.Values(ending)) == nil {
			s.settings.Constraint = &thoughtLimit{
				inner: s.settings.Constraint, splitter: thoughts, budget: r.thoughtBudget, ending: ending,
			}
		}
	}
	return s
}

func (s *stream) job() schedule.Job {
	job := schedule.Job{
		Prompt: s.from.ids, Inputs: s.from.inputs, Started: s.started, Prepare: s.prepare, Next: s.next, Ended: s.ended,
	}
	if s.settings.SuitsDevice() && s.request.topTokens <= backend.MostTop {
		job.Draws, job.Chosen, job.Greedy = s.draws, s.chosen, s.settings.Greedy() && !s.request.logProbs
	}
	job.Limit = len(job.Prompt) + s.settings.MaxTokens
	if s.request.lookup {
		var lookup sample.Lookup
		job.Draft = func(tokens []int) []int {
			if s.from.source != nil {
				tokens = slices.Concat(s.from.source, tokens)
			}
			return lookup.Draft(tokens, s.settings.MaxTokens-s.finish.AnswerTokens-1)
		}
	}
	return job
}

func (s *stream) started(cached int) {
	s.finish.CachedTokens = cached
	s.sampler = sample.New(s.settings, s.from.ids)
}

// prepare returns what the next token has to wait for, if anything: a reader that is far behind, and a new mask.
func (s *stream) prepare() func(context.Context) error {
	full, needsMask := s.out.full(), s.matcher != nil && !s.matcher.Ready()
	if full == nil && !needsMask {
		return nil
	}
	return func(ctx context.Context) error {
		if full != nil {
			select {
			case <-full:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if needsMask {
			return s.matcher.Prepare(ctx)
		}
		return nil
	}
}

func (s *stream) next(logits []float32) (id int, done bool, err error) {
	if id, err = s.sampler.Next(logits); err != nil {
		return 0, false, err
	}
	piece := Piece{Token: Token{ID: id}}
	if s.request.logProbs {
		piece = scoredPiece(logits, id, s.request.topTokens)
	}
	return id, s.add(piece), nil
}

func (s *stream) draws(draws []backend.Draw, draft []int) []backend.Draw {
	first := len(draws)
	draws = s.sampler.AppendDraws(draws, draft)
	for i := first; i < len(draws); i++ {
		draws[i].LogProbs, draws[i].Top = s.request.logProbs, s.request.topTokens
	}
	return draws
}

func (s *stream) chosen(choice *backend.Choice) (done bool, err error) {
	if err := s.sampler.Accept(int(choice.ID)); err != nil {
		return false, err
	}
	piece := Piece{Token: Token{int(choice.ID), float64(choice.Value)}}
	for _, other := range choice.Top[:s.request.topTokens] {
		if other.ID != backend.NoToken {
			piece.Top = append(piece.Top, Token{int(other.ID), float64(other.Value)})
		}
	}
	return s.add(piece), nil
}

// add completes the piece of a chosen token, and reports whether it is the last.
func (s *stream) add(piece Piece) (done bool) {
	s.finish.AnswerTokens++
	s.finish.Elapsed = time.Since(s.began)
	s.finish.FirstToken = cmp.Or(s.finish.FirstToken, s.finish.Elapsed)
	piece.Index = s.index
	isStop := slices.Contains(s.request.stopIDs, piece.Token.ID)
	s.finish.Reason = s.scribe.write(&piece, isStop, s.reasonToEnd(isStop))
	if done = s.finish.Reason != ""; done {
		s.finish.ReasoningTokens, s.finish.StopText = s.scribe.thoughts.Tokens, s.scribe.stopper.found
		if isStop && s.finish.StopText == "" {
			s.finish.StopText = s.request.stopTokens[piece.Token.ID]
		}
		piece.Finish = new(s.finish)
		s.last = piece
	} else {
		s.out.post(piece, nil)
	}
	return done
}

// reasonToEnd returns why the answer ends with its latest token, whatever the text, if it does.
func (s *stream) reasonToEnd(isStop bool) FinishReason {
	switch {
	case s.finish.AnswerTokens == s.settings.MaxTokens && len(s.settings.Rules.ForcedLast) > 0 && s.matcher == nil:
		return FinishLength // The stop token was forced.
	case isStop || s.matcher != nil && s.matcher.Finished():
		return FinishStop
	case s.finish.AnswerTokens == s.cut || s.finish.Elapsed.Seconds() > s.request.maxSeconds:
		return FinishLength
	}
	return ""
}

func (s *stream) ended(err error) {
	s.sampler = nil
	switch {
	case errors.Is(err, grammar.ErrTooComplex):
		err = invalid("%w", err)
	case errors.Is(err, sample.ErrNoneAllowed):
		err = invalid("%w at token %d of the answer: %s", err, s.finish.AnswerTokens+1, s.whyNoneIsAllowed())
	}
	s.out.post(s.last, err)
}

func (s *stream) whyNoneIsAllowed() string {
	switch biased := len(s.settings.Bias) > 0; {
	case biased && s.matcher != nil:
		return "the logit bias bans all that the schema allows; ban fewer"
	case s.matcher != nil:
		return "the schema needs text that the model has no token for, other than a stop token"
	case biased:
		return "the logit bias bans all that the model may write; ban fewer"
	}
	return "the model's generation_config.json and the penalties ban them all"
}
