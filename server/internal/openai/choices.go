package openai

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
	"github.com/wick/wick/tokenizer"
)

// maxWhole is roughly how many bytes a response may have if it is not streamed, and so is held in memory.
const maxWhole = 64 << 20

// A choice is one of the answers that a request asks for.
type choice struct {
	// render returns the JSON of the whole answer or, in a stream, of its next piece. It returns nil if that piece
	// has nothing to show.
	render func(part pipeline.Answer) object
	// opening, if not nil, is the first event of a stream. Clients take it to be empty, as OpenAI's is.
	opening object
	scored  bool // it reports log-probabilities
	echoed  int  // the bytes of its prompt that it repeats

	// So far, unless it is streamed.
	text   []byte
	pieces []pipeline.Piece // those that say more than their text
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
	model   *catalog.Model
	request *generation
	out     *api.Response
	header  object // the fields that the response, or each of its events, starts with

	usage usage
	whole []object // the finished choices, unless they are streamed
	size  int      // roughly, the bytes that they will take in the response
}

// A completionRequest is the body of a request for a chat or a text completion, once it has been checked.
type completionRequest interface {
	shared() *generation
	prompts() []pipeline.Input
	// choice starts an answer to one of the prompts.
	choice(tok *tokenizer.Tokenizer, prompt int) choice
	// kind returns how the response's id starts, and what it calls itself.
	kind() (idPrefix, name string)
}

// complete reads a request, and answers it. If one of its choices fails, all do.
func (s *service) complete(out *api.Response, r *http.Request, request completionRequest) error {
	if err := s.bodies.ReadJSON(out, r, dialect, request); err != nil {
		return err
	}
	shared, prompts := request.shared(), request.prompts()
	m, g, err := catalog.Enter[*pipeline.Generator](r.Context(), s.models, shared.Model)
	if err != nil {
		return err
	}
	defer m.Leave()

	idPrefix, kind := request.kind()
	header := object{"id": idPrefix + rand.Text(), "object": kind, "created": time.Now().Unix(), "model": m.Name}
	choices := make([]choice, len(prompts)*shared.answers)
	c := &completion{model: m, request: shared, out: out, header: header}
	c.whole = make([]object, len(choices))
	deliver := c.collect
	if shared.Stream {
		deliver = c.stream
	}
	for piece, err := range g.Answers(r.Context(), prompts, shared.answers, shared.options...) {
		if err != nil {
			return err
		}
		choice := &choices[piece.Index]
		if choice.render == nil {
			*choice = request.choice(g.Tokenizer(), piece.Index/shared.answers)
			c.size += choice.echoed
		}
		if m.CountTokens("generated", 1); piece.Finish != nil {
			c.count(piece)
		}
		if err := deliver(choice, piece); err != nil {
			return err
		}
	}
	return c.finish()
}

// collect keeps what the whole answer needs of a piece.
func (c *completion) collect(choice *choice, piece pipeline.Piece) error {
	const entryBytes = 64
	choice.text = append(choice.text, piece.Text...)
	c.size += len(piece.Text)
	if choice.scored || len(piece.ToolCalls) > 0 || piece.Finish != nil {
		choice.pieces = append(choice.pieces, piece)
		c.size += entryBytes * (1 + len(piece.Top))
	}
	if c.size > maxWhole {
		return api.BadParam("stream", "must be true for a response of more than %d MiB; or ask for less", maxWhole>>20)
	}
	if piece.Finish == nil {
		return nil
	}
	answer, err := pipeline.Collect(func(yield func(pipeline.Piece, error) bool) {
		for _, piece := range choice.pieces {
			if !yield(piece, nil) {
				return
			}
		}
	})
	answer.Text = string(choice.text)
	c.whole[piece.Index] = numbered(piece.Index, choice.render(answer), answer.Reason)
	choice.text, choice.pieces = nil, nil
	return err
}

// stream sends the events of a piece.
func (c *completion) stream(choice *choice, piece pipeline.Piece) error {
	send := func(fields object, reason pipeline.FinishReason) error {
		if fields == nil {
			return nil
		}
		return c.out.Event(c.envelope([]object{numbered(piece.Index, fields, reason)}, nil))
	}
	if err := send(choice.opening, ""); err != nil {
		return err
	}
	choice.opening = nil
	part := pipeline.Answer{Text: piece.Text, Pieces: []pipeline.Piece{piece}}
	if piece.Finish != nil {
		part.Finish = *piece.Finish
	}
	return send(choice.render(part), part.Reason)
}

// count adds an answer, given its last piece, to the usage. A prompt counts once, with its first answer.
func (c *completion) count(last pipeline.Piece) {
	c.usage.Completion += last.Finish.AnswerTokens
	if last.Index%c.request.answers == 0 {
		c.usage.Prompt += len(last.Finish.PromptIDs)
		c.usage.Details.Cached += last.Finish.CachedTokens
		c.model.ObserveFirstToken(last.Finish.FirstToken)
	}
}

func (c *completion) finish() error {
	c.usage.Total = c.usage.Prompt + c.usage.Completion
	c.model.CountTokens("prompt", c.usage.Prompt)
	c.model.CountTokens("cached", c.usage.Details.Cached)

	if !c.request.Stream {
		return c.out.JSON(c.envelope(c.whole, &c.usage))
	}
	if c.request.StreamOptions.IncludeUsage {
		if err := c.out.Event(c.envelope([]object{}, &c.usage)); err != nil {
			return err
		}
	}
	return c.out.Data([]byte("[DONE]\n"))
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
