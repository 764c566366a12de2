package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tokenizer"
)

// A choice is one of the answers that a request asks for.
type choice struct {
	pieces func(context.Context) iter.Seq2[pipeline.Piece, error]
	// render returns the JSON of the whole answer or, in a stream, of its next piece. It returns nil if that piece
	// has nothing to show.
	render func(part pipeline.Answer) object
	// opening, if not nil, is the first event of a stream. Clients take it to be empty, as OpenAI's is.
	opening object
	// repeats says that the prompt is that of the choice before.
	repeats bool
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	Details    struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// completion is a response in the making.
type completion struct {
	*Server
	model   *model
	request *generation
	out     *response
	header  object // the fields that the response, or each of its events, starts with

	mu    sync.Mutex // over out and usage
	usage usage
}

// A completionRequest is the body of a request for a chat or a text completion.
type completionRequest interface {
	shared() *generation
	// settings checks the request, and returns the options of each answer to a prompt.
	settings() ([]options, error)
	choices(g *pipeline.Generator, settings []options) []choice
	// kind returns how the response's id starts, and what it calls itself.
	kind() (idPrefix, name string)
}

// complete reads a request, and answers it.
func (s *Server) complete(out *response, r *http.Request, request completionRequest) error {
	if err := s.decode(out, r, request); err != nil {
		return err
	}
	settings, err := request.settings()
	if err != nil {
		return err
	}
	m, g, err := enter[*pipeline.Generator](s, request.shared().Model)
	if err != nil {
		return err
	}
	defer m.leave()

	idPrefix, kind := request.kind()
	header := object{"id": idPrefix + rand.Text(), "object": kind, "created": time.Now().Unix(), "model": m.Name}
	c := &completion{Server: s, model: m, request: request.shared(), out: out, header: header}
	return c.respond(r, request.choices(g, settings))
}

// respond generates the choices together. If one fails, all do.
func (c *completion) respond(r *http.Request, choices []choice) error {
	group, ctx := errgroup.WithContext(r.Context())
	whole := make([]object, len(choices))
	var primed chan struct{}
	for i, choice := range choices {
		if !choice.repeats {
			primed = make(chan struct{})
		}
		pieces := c.generate(ctx, choice, primed)
		group.Go(func() (err error) {
			defer recoverAs(&err)
			if c.request.Stream {
				return c.stream(i, choice, pieces)
			}
			answer, err := pipeline.Collect(pieces)
			if err == nil {
				whole[i] = numbered(i, choice.render(answer), answer.Reason)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	c.usage.Total = c.usage.Prompt + c.usage.Completion
	c.metrics.countTokens(c.model, "prompt", c.usage.Prompt)
	c.metrics.countTokens(c.model, "cached", c.usage.Details.Cached)

	if !c.request.Stream {
		return c.out.json(c.envelope(whole, &c.usage))
	}
	if c.request.StreamOptions.IncludeUsage {
		if err := c.out.event(c.envelope([]object{}, &c.usage)); err != nil {
			return err
		}
	}
	return c.out.endEvents()
}

func (c *completion) stream(index int, choice choice, pieces iter.Seq2[pipeline.Piece, error]) error {
	send := func(fields object, reason pipeline.FinishReason) error {
		if fields == nil {
			return nil
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.out.event(c.envelope([]object{numbered(index, fields, reason)}, nil))
	}
	for piece, err := range pieces {
		if err == nil {
			err, choice.opening = send(choice.opening, ""), nil
		}
		if err != nil {
			return err
		}
		part := pipeline.Answer{Text: piece.Text, Pieces: []pipeline.Piece{piece}}
		if piece.Finish != nil {
			part.Finish = *piece.Finish
		}
		if err := send(choice.render(part), part.Reason); err != nil {
			return err
		}
	}
	return nil
}

// generate yields the pieces of a choice, and adds them to the usage and the metrics. The first choice for a prompt
// closes primed with its first piece, and the rest wait for that: a bad prompt then fails once, not n times.
func (c *completion) generate(ctx context.Context, choice choice, primed chan struct{}) iter.Seq2[pipeline.Piece, error] {
	generated := c.metrics.tokens.WithLabelValues(c.model.Name, "generated")
	return func(yield func(pipeline.Piece, error) bool) {
		leading := !choice.repeats
		if !leading {
			select {
			case <-primed:
			case <-ctx.Done():
				yield(pipeline.Piece{}, ctx.Err())
				return
			}
		}
		for piece, err := range choice.pieces(ctx) {
			if err == nil {
				if generated.Inc(); leading {
					close(primed)
					leading = false
				}
			}
			if piece.Finish != nil {
				c.count(choice, piece.Finish)
			}
			if !yield(piece, err) {
				return
			}
		}
	}
}

func (c *completion) count(choice choice, finish *pipeline.Finish) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.usage.Completion += finish.AnswerTokens
	if !choice.repeats {
		c.usage.Prompt += len(finish.PromptIDs)
		c.usage.Details.Cached += finish.CachedTokens
		c.metrics.firstToken.WithLabelValues(c.model.Name).Observe(finish.FirstToken.Seconds())
	}
}

func (c *completion) envelope(choices []object, used *usage) object {
	fields := maps.Clone(c.header)
	if fields["choices"] = choices; used != nil || c.request.StreamOptions.IncludeUsage {
		fields["usage"] = used
	}
	return fields
}

func numbered(index int, fields object, reason pipeline.FinishReason) object {
	fields["index"], fields["finish_reason"] = index, nil
	if reason != "" {
		fields["finish_reason"] = reason
	}
	return fields
}

// scored returns the pieces whose log-probabilities are reported: all but a final stop token, as with OpenAI.
func scored(tok *tokenizer.Tokenizer, part pipeline.Answer) []pipeline.Piece {
	last := len(part.Pieces) - 1
	if part.Reason != "" && part.Reason != pipeline.FinishLength && tok.IsSpecial(part.Pieces[last].Token.ID) {
		return part.Pieces[:last]
	}
	return part.Pieces
}

// spell returns the text of a token. One that is only part of a character is written as OpenAI writes it.
func spell(tok *tokenizer.Tokenizer, id int) string {
	bytes := tok.TokenBytes(id)
	if utf8.Valid(bytes) {
		return string(bytes)
	}
	text := []byte("bytes:")
	for _, b := range bytes {
		text = fmt.Appendf(text, `\x%02x`, b)
	}
	return string(text)
}
