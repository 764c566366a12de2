package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/pipeline/internal/toolcall"
	"github.com/wick/wick/tokenizer"
)

// stream turns the logits of one answer into pieces, on the scheduler's goroutine.
type stream struct {
	request *request
	index   int
	out     *outbox

	settings sample.Settings
	sampler  *sample.Sampler  // only while the answer runs, since its buffers are as long as the vocabulary
	matcher  *grammar.Matcher // or nil
	calls    *toolcall.Parser // or nil
	decoder  *tokenizer.Decoder
	stoppers [2]stopper // for the model's stop texts, and for the request's

	began  time.Time
	finish Finish
	last   Piece // held back until the job has ended, so that its reader finds the cache and the queue settled
}

func (g *Generator) newStream(r *request, from start, seed uint64, index int, out *outbox) *stream {
	decoding := []tokenizer.DecodeOption{tokenizer.SkipSpecialTokens()}
	if !from.startsText {
		decoding = append(decoding, tokenizer.Continuation())
	}
	s := &stream{
		request: r, index: index, out: out,
		settings: r.sampling,
		decoder:  g.tokenizer.NewDecoder(decoding...),
		stoppers: [2]stopper{stopperAfter(g.tokenizer, from.ids, r.modelStops), {stops: r.stops}},
		began:    time.Now(),
		finish:   Finish{PromptIDs: from.ids},
	}
	s.settings.Seed, s.settings.MaxTokens, s.settings.StopIDs = seed, from.maxTokens, r.stopIDs
	if r.masks != nil {
		s.matcher = r.masks.NewMatcher()
		s.settings.Constraint = s.matcher
	}
	if r.calls != nil {
		s.calls = new(*r.calls)
	}
	return s
}

func (s *stream) job() schedule.Job {
	job := schedule.Job{
		Prompt: s.finish.PromptIDs, Started: s.started, Prepare: s.prepare, Next: s.next, Ended: s.ended,
	}
	if s.settings.Greedy() && !s.request.logProbs {
		job.Likeliest = func(id int) bool { return s.add(Piece{Token: Token{ID: id}}) }
	}
	job.Limit = len(job.Prompt) + s.settings.MaxTokens
	if s.request.lookup {
		var lookup sample.Lookup
		job.Draft = func(tokens []int) []int {
			return lookup.Draft(tokens, s.settings.MaxTokens-s.finish.AnswerTokens-1)
		}
	}
	return job
}

func (s *stream) started(cached int) {
	s.finish.CachedTokens = cached
	s.sampler = sample.New(s.settings, s.finish.PromptIDs)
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

// add completes the piece of a chosen token, and reports whether it is the last.
func (s *stream) add(piece Piece) (done bool) {
	s.finish.AnswerTokens++
	s.finish.Elapsed = time.Since(s.began)
	if s.finish.AnswerTokens == 1 {
		s.finish.FirstToken = s.finish.Elapsed
	}
	piece.Index = s.index
	piece.Text, s.finish.Reason = s.text(piece.Token.ID)
	if s.calls != nil {
		s.finish.Reason = extractCalls(s.calls, &piece, s.finish.Reason)
	}
	if done = s.finish.Reason != ""; done {
		piece.Finish = new(s.finish)
		s.last = piece
	} else {
		s.out.post(piece, nil)
	}
	return done
}

// text returns the text that a token releases and, if the answer ends with it, why.
func (s *stream) text(id int) (text string, reason FinishReason) {
	r := s.request
	if slices.Contains(r.stopIDs, id) {
		reason = FinishStop
	} else if text = s.decoder.Next(id) + r.markers[id]; s.matcher != nil && s.matcher.Finished() {
		reason = FinishStop
	} else if s.finish.AnswerTokens == s.settings.MaxTokens || s.finish.Elapsed.Seconds() > r.maxSeconds {
		reason = FinishLength
	}
	if reason != "" {
		text += s.decoder.Flush()
	}
	for i := range s.stoppers {
		var stopped bool
		if text, stopped = s.stoppers[i].pass(text, reason != ""); stopped {
			reason = FinishStop
		}
	}
	return text, reason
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
