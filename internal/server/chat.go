package server

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tokenizer"
)

type chatRequest struct {
	generation
	Messages            []message       `json:"messages"`
	MaxCompletionTokens *int            `json:"max_completion_tokens"`
	LogProbs            bool            `json:"logprobs"`
	TopLogProbs         int             `json:"top_logprobs"`
	Tools               []tool          `json:"tools"`
	ToolChoice          json.RawMessage `json:"tool_choice"`
	ParallelToolCalls   *bool           `json:"parallel_tool_calls"`
	Modalities          []string        `json:"modalities"`

	TemplateVariables map[string]json.RawMessage `json:"chat_template_kwargs"`

	conversation []pipeline.Message // Messages, once settings has checked them
}

func (s *Server) chat(out *response, r *http.Request) error {
	return s.complete(out, r, new(chatRequest))
}

func (c *chatRequest) kind() (idPrefix, name string) {
	if c.Stream {
		return "chatcmpl-", "chat.completion.chunk"
	}
	return "chatcmpl-", "chat.completion"
}

func (c *chatRequest) choices(g *pipeline.Generator, settings []options) []choice {
	choices := make([]choice, len(settings))
	for i, opts := range settings {
		choices[i] = choice{
			pieces: func(ctx context.Context) iter.Seq2[pipeline.Piece, error] {
				return g.Chat(ctx, c.conversation, opts...)
			},
			render:  (&chatWriter{request: c, tokenizer: g.Tokenizer()}).render,
			opening: object{"delta": object{"role": "assistant", "content": ""}, "logprobs": nil},
			repeats: i > 0,
		}
	}
	return choices
}

func (c *chatRequest) settings() (_ []options, err error) {
	if c.conversation, err = conversation(c.Messages); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(c.Modalities, func(name string) bool { return name != "text" }) {
		return nil, unsupported("modalities", "only text is generated")
	}
	opts, err := toolOptions(c.Tools, c.ToolChoice)
	if err != nil {
		return nil, err
	}
	opts = with(opts, c.ParallelToolCalls, pipeline.ParallelToolCalls)
	if c.LogProbs {
		opt, err := logProbsOption("top_logprobs", c.TopLogProbs)
		if err != nil {
			return nil, err
		}
		opts = append(opts, opt)
	} else if c.TopLogProbs != 0 {
		return nil, badParam("top_logprobs", "needs logprobs to be true")
	}
	variables := map[string]any{}
	for name, value := range c.TemplateVariables {
		variables[name] = value
	}
	c.MaxTokens = cmp.Or(c.MaxCompletionTokens, c.MaxTokens)
	return c.answerOptions(append(opts, pipeline.TemplateVariables(variables)))
}

// chatWriter renders the choices of a request.
type chatWriter struct {
	request   *chatRequest
	tokenizer *tokenizer.Tokenizer
}

func (w *chatWriter) render(part pipeline.Answer) object {
	fields := object{"logprobs": nil}
	if w.request.LogProbs {
		fields["logprobs"] = object{"content": w.logProbs(part), "refusal": nil}
	}
	if !w.request.Stream {
		fields["message"] = wholeMessage(part)
		return fields
	}

	delta := object{}
	if part.Text != "" {
		delta["content"] = part.Text
	}
	if calls := part.Pieces[0].ToolCalls; len(calls) > 0 {
		delta["tool_calls"] = callDeltas(calls)
	}
	if len(delta) == 0 && part.Reason == "" && !w.request.LogProbs {
		return nil
	}
	fields["delta"] = delta
	return fields
}

func (w *chatWriter) logProbs(part pipeline.Answer) []object {
	describe := func(token pipeline.Token) object {
		bytes := []int{} // JSON would write a []byte in base64.
		for _, b := range w.tokenizer.TokenBytes(token.ID) {
			bytes = append(bytes, int(b))
		}
		return object{"token": spell(w.tokenizer, token.ID), "logprob": token.LogProb, "bytes": bytes}
	}
	entries := []object{}
	for _, piece := range scored(w.tokenizer, part) {
		entry, top := describe(piece.Token), []object{}
		for _, token := range piece.Top {
			top = append(top, describe(token))
		}
		entry["top_logprobs"] = top
		entries = append(entries, entry)
	}
	return entries
}
