package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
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

	conversation []pipeline.Message // Messages, once Check has checked them
}

func (s *service) chat(out *api.Response, r *http.Request) error {
	return s.complete(out, r, new(chatRequest))
}

func (c *chatRequest) kind() (idPrefix, name string) {
	if c.Stream {
		return "chatcmpl-", "chat.completion.chunk"
	}
	return "chatcmpl-", "chat.completion"
}

func (c *chatRequest) prompts() []pipeline.Input {
	return []pipeline.Input{pipeline.ChatInput(c.conversation)}
}

func (c *chatRequest) choice(tok *tokenizer.Tokenizer, _ int) choice {
	return choice{
		render:  (&chatWriter{request: c, tokenizer: tok}).render,
		opening: object{"delta": object{"role": "assistant", "content": ""}, "logprobs": nil},
		scored:  c.LogProbs,
	}
}

func (c *chatRequest) Check(ctx context.Context) (err error) {
	if c.conversation, err = conversation(ctx, c.Messages); err != nil {
		return err
	}
	if slices.ContainsFunc(c.Modalities, func(name string) bool { return name != "text" }) {
		return api.Unsupported("modalities", "only text is generated")
	}
	opts, err := toolOptions(ctx, c.Tools, c.ToolChoice)
	if err != nil {
		return err
	}
	opts = with(opts, c.ParallelToolCalls, pipeline.ParallelToolCalls)
	if c.LogProbs {
		opt, err := logProbsOption("top_logprobs", c.TopLogProbs)
		if err != nil {
			return err
		}
		opts = append(opts, opt)
	} else if c.TopLogProbs != 0 {
		return api.BadParam("top_logprobs", "needs logprobs to be true")
	}
	variables := map[string]any{}
	for name, value := range c.TemplateVariables {
		if usual, reserved := reservedVariables[name]; reserved && !api.IsEmpty(value) && string(value) != usual {
			return api.Unsupported("chat_template_kwargs."+name, "leave it out")
		}
		variables[name] = value
	}
	c.MaxTokens = cmp.Or(c.MaxCompletionTokens, c.MaxTokens)
	return c.settle(append(opts, pipeline.TemplateVariables(variables)))
}

// reservedVariables are arguments of transformers' apply_chat_template that a request cannot change, with the value,
// if any, that they have anyway.
var reservedVariables = map[string]string{
	"messages": "", "tools": "", "chat_template": "",
	"add_generation_prompt": "true", "continue_final_message": "false",
}

// chatWriter renders one choice.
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

type tokenLogProb struct {
	Token   string  `json:"token"`
	LogProb float64 `json:"logprob"`
	Bytes   []int16 `json:"bytes"` // JSON would write a []byte in base64.
}

type chosenLogProb struct {
	tokenLogProb
	Top []tokenLogProb `json:"top_logprobs"`
}

func (w *chatWriter) logProbs(part pipeline.Answer) []chosenLogProb {
	describe := func(token pipeline.Token) tokenLogProb {
		bytes := []int16{}
		for _, b := range w.tokenizer.TokenBytes(token.ID) {
			bytes = append(bytes, int16(b))
		}
		return tokenLogProb{spell(w.tokenizer, token.ID), token.LogProb, bytes}
	}
	entries := []chosenLogProb{}
	for _, piece := range scored(w.tokenizer, part) {
		top := make([]tokenLogProb, len(piece.Top))
		for i, token := range piece.Top {
			top[i] = describe(token)
		}
		entries = append(entries, chosenLogProb{describe(piece.Token), top})
	}
	return entries
}
