package openai

import (
	"cmp"
	"context"
	"net/http"
	"unicode/utf8"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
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

func (s *service) completions(out *api.Response, r *http.Request) error {
	return s.complete(out, r, new(textRequest))
}

func (*textRequest) kind() (idPrefix, name string) { return "cmpl-", "text_completion" }

func (t *textRequest) prompts() (prompts []pipeline.Input) {
	for _, text := range t.Prompt.texts {
		prompts = append(prompts, pipeline.TextInput(text))
	}
	for _, ids := range t.Prompt.ids {
		prompts = append(prompts, pipeline.IDInput(ids))
	}
	return prompts
}

func (t *textRequest) choice(tok *tokenizer.Tokenizer, prompt int) choice {
	var text string
	if t.Prompt.ids == nil {
		text = t.Prompt.texts[prompt]
	} else if t.Echo || t.LogProbs != nil {
		text = tok.Decode(t.Prompt.ids[prompt])
	}
	writer := &textWriter{request: t, tokenizer: tok, offset: utf8.RuneCountInString(text)}
	if t.Echo {
		writer.echo = text
	}
	return choice{render: writer.render, scored: t.LogProbs != nil, echoed: len(writer.echo)}
}

func (t *textRequest) Check(context.Context) error {
	var opts options
	if t.LogProbs != nil {
		opt, err := logProbsOption("logprobs", *t.LogProbs)
		if err != nil {
			return err
		}
		opts = append(opts, opt)
	}
	t.MaxTokens = cmp.Or(t.MaxTokens, new(defaultCompletionTokens))
	switch err := t.settle(opts); {
	case err != nil:
		return err
	case t.Suffix != "":
		return api.Unsupported("suffix", "leave it out")
	case t.BestOf != 0 && t.BestOf != t.answers:
		return api.Unsupported("best_of", "ask for n answers with logprobs, and choose among them")
	case t.Echo && t.LogProbs != nil:
		return api.Unsupported("echo", "leave it out, or leave out logprobs")
	}
	return checkCount("prompt", t.Prompt.count(), maxChoices/t.answers)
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
	return object{"text": text, "logprobs": object{
		"tokens": tokens, "token_logprobs": logProbs, "top_logprobs": tops, "text_offset": offsets,
	}}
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
