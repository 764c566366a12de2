package pipeline

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tokenizer"
)

// answer returns the iterator of one request, whose prompt the given function makes.
func (g *Generator) answer(ctx context.Context, opts []GenerateOption, encode func(*request) ([]int, error)) iter.Seq2[Piece, error] {
	run := func(deliver func(Piece) bool) error {
		r, err := g.newRequest(opts)
		if err != nil {
			return err
		}
		prompt, err := encode(r)
		if err != nil {
			return err
		}
		s, err := g.newStream(r, prompt)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if err := g.scheduler.Submit(ctx, s.job()); err != nil {
			return err
		}
		return s.drain(ctx, deliver)
	}
	return func(yield func(Piece, error) bool) {
		if err := run(func(p Piece) bool { return yield(p, nil) }); err != nil {
			yield(Piece{}, err)
		}
	}
}

// stream turns the logits of one answer into pieces, on the scheduler's goroutine. The pieces wait for their reader
// in a queue without a limit, so that a slow reader holds up nobody else.
type stream struct {
	*request
	sampler *sample.Sampler
	decoder *tokenizer.Decoder
	stopper stopper
	began   time.Time
	finish  Finish
	last    Piece // held back until the job has ended, so that its reader finds the cache and the queue settled

	mu     sync.Mutex
	pieces []Piece
	ended  bool
	err    error
	ready  chan struct{}
}

func (g *Generator) newStream(r *request, prompt []int) (*stream, error) {
	if err := g.checkPrompt(prompt); err != nil {
		return nil, err
	}
	r.maxTokens = min(r.maxTokens, max(1, g.info.ContextLength-len(prompt)))
	decoding := []tokenizer.DecodeOption{tokenizer.SkipSpecialTokens()}
	if !r.startsText {
		decoding = append(decoding, tokenizer.Continuation())
	}
	return &stream{
		request: r,
		sampler: sample.New(r.sampling, prompt),
		decoder: g.tokenizer.NewDecoder(decoding...),
		stopper: stopper{stops: r.stops},
		began:   time.Now(),
		finish:  Finish{PromptIDs: prompt},
		ready:   make(chan struct{}, 1),
	}, nil
}

func (s *stream) job() schedule.Job {
	job := schedule.Job{
		Prompt:  s.finish.PromptIDs,
		Next:    s.next,
		Started: func(cached int) { s.finish.CachedTokens = cached },
		Ended:   func(err error) { s.post(s.last, true, err) },
	}
	if s.sampler.Greedy() && !s.logProbs {
		job.Likeliest = func(id int) bool { return s.add(Piece{Token: Token{ID: id}}) }
	}
	if s.lookup {
		var lookup sample.Lookup
		job.Draft = func(tokens []int) []int { return lookup.Draft(tokens, s.maxTokens-s.finish.AnswerTokens-1) }
	}
	return job
}

func (s *stream) next(logits []float32) (id int, done bool, err error) {
	if id, err = s.sampler.Next(logits); err != nil {
		return 0, false, err
	}
	piece := Piece{Token: Token{ID: id}}
	if s.logProbs {
		piece.Token.LogProb = sample.LogProb(logits, id)
		logSum := float64(logits[id]) - piece.Token.LogProb
		for _, top := range sample.Top(nil, logits, min(s.topTokens, len(logits))) {
			piece.Top = append(piece.Top, Token{top.ID, float64(top.Value) - logSum})
		}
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
	piece.Text, s.finish.Reason = s.text(piece.Token.ID)
	if s.calls != nil {
		s.finish.Reason = extractCalls(s.calls, &piece, s.finish.Reason)
	}
	if done = s.finish.Reason != ""; done {
		piece.Finish = new(s.finish)
		s.last = piece
	} else {
		s.post(piece, false, nil)
	}
	return done
}

// text returns the text that a token releases and, if the answer ends with it, why.
func (s *stream) text(id int) (text string, reason FinishReason) {
	if slices.Contains(s.stopIDs, id) {
		reason = FinishStop
	} else if text = s.decoder.Next(id) + s.markers[id]; s.matcher != nil && s.matcher.Finished() {
		reason = FinishStop
	} else if s.finish.AnswerTokens == s.maxTokens {
		reason = FinishLength
	}
	if reason != "" {
		text += s.decoder.Flush()
	}
	text, stopped := s.stopper.pass(text, reason != "")
	if stopped {
		reason = FinishStop
	}
	return text, reason
}

// post hands the reader a piece, or else an error.
func (s *stream) post(piece Piece, last bool, err error) {
	s.mu.Lock()
	if s.ended, s.err = last, err; err == nil {
		s.pieces = append(s.pieces, piece)
	}
	s.mu.Unlock()
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// drain delivers the pieces as they come, until they end or deliver wants no more.
func (s *stream) drain(ctx context.Context, deliver func(Piece) bool) error {
	for {
		select {
		case <-s.ready:
		case <-ctx.Done():
			return ctx.Err()
		}
		s.mu.Lock()
		pieces, ended, err := s.pieces, s.ended, s.err
		s.pieces = nil
		s.mu.Unlock()
		for _, piece := range pieces {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if !deliver(piece) {
				return nil
			}
		}
		if ended {
			return err
		}
	}
}
