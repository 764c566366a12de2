package server

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"unicode/utf8"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tokenizer"
)

// defaultCompletionTokens is OpenAI's default for this route alone.
const defaultCompletionTokens = 16

type textRequest struct {
	generation
	Prompt   inputs `json:"prompt"`
	LogProbs *int   `json:"logprobs"`
	Echo     bool   `json:"echo"`
	BestOf   int    `json:"best_of"`
	Suffix   string `json:"suffix"`
}

func (s *Server) completions(out *response, r *http.Request) error {
	return s.complete(out, r, new(textRequest))
}

func (*textRequest) kind() (idPrefix, name string) { return "cmpl-", "text_completion" }

func (t *textRequest) choices(g *pipeline.Generator, settings []options) []choice {
	var choices []choice
	for i := range t.Prompt.count() {
		var text string
		if t.Prompt.ids == nil {
			text = t.Prompt.texts[i]
		} else if t.Echo || t.LogProbs != nil {
			text = g.Tokenizer().Decode(t.Prompt.ids[i])
		}
		for j, opts := range settings {
			pieces := func(ctx context.Context) iter.Seq2[pipeline.Piece, error] {
				if t.Prompt.ids == nil {
					return g.Generate(ctx, text, opts...)
				}
				return g.GenerateIDs(ctx, t.Prompt.ids[i], opts...)
			}
			writer := &textWriter{request: t, tokenizer: g.Tokenizer(), offset: utf8.RuneCountInString(text)}
			if t.Echo {
				writer.echo = text
			}
			choices = append(choices, choice{pieces: pieces, render: writer.render, repeats: j > 0})
		}
	}
	return choices
}

func (t *textRequest) settings() ([]options, error) {
	var opts options
	if t.LogProbs != nil {
		opt, err := logProbsOption("logprobs", *t.LogProbs)
		if err != nil {
			return nil, err
		}
		opts = append(opts, opt)
	}
	t.MaxTokens = cmp.Or(t.MaxTokens, new(defaultCompletionTokens))
	settings, err := t.answerOptions(opts)
	switch {
	case err != nil:
		return nil, err
	case t.Suffix != "":
		return nil, unsupported("suffix", "leave it out")
	case t.BestOf != 0 && t.BestOf != len(settings):
		return nil, unsupported("best_of", "ask for n answers with logprobs, and choose among them")
	case t.Echo && t.LogProbs != nil:
		return nil, unsupported("echo", "leave it out, or leave out logprobs")
	}
	return settings, checkCount("prompt", t.Prompt.count(), maxChoices/len(settings))
}

// textWriter renders one choice.
type textWriter struct {
	request   *textRequest
	tokenizer *tokenizer.Tokenizer
	echo      string // what is still to be echoed
	offset    int    // in characters, from the start of the prompt
}

func (w *textWriter) render(part pipeline.Answer) object {
	text := w.echo + part.Text
	w.echo = ""
	if w.request.LogProbs == nil {
		if text == "" && part.Reason == "" {
			return nil
		}
		return object{"text": text, "logprobs": nil}
	}
	tokens, logProbs, tops, offsets := []string{}, []float64{}, []map[string]float64{}, []int{}
	for _, piece := range scored(w.tokenizer, part) {
		spelling := spell(w.tokenizer, piece.Token.ID)
		top := map[string]float64{}
		for _, token := range piece.Top {
			top[spell(w.tokenizer, token.ID)] = token.LogProb
		}
		top[spelling] = piece.Token.LogProb
		tokens, logProbs = append(tokens, spelling), append(logProbs, piece.Token.LogProb)
		tops, offsets = append(tops, top), append(offsets, w.offset)
		w.offset += w.width(piece.Token.ID)
	}
	return object{"text": text, "logprobs": object{"tokens": tokens, "token_logprobs": logProbs, "top_logprobs": tops, "text_offset": offsets}}
}

// width returns the number of characters of the text that start in a token.
func (w *textWriter) width(id int) (n int) {
	for _, b := range w.tokenizer.TokenBytes(id) {
		if utf8.RuneStart(b) && !w.tokenizer.IsSpecial(id) {
			n++
		}
	}
	return n
}
