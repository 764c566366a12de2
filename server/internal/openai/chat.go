package openai

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

type chatRequest struct {
	generation
	chatPrompt
	MaxCompletionTokens *int     `json:"max_completion_tokens"`
	LogProbs            bool     `json:"logprobs"`
	TopLogProbs         int      `json:"top_logprobs"`
	ParallelToolCalls   *bool    `json:"parallel_tool_calls"`
	Modalities          []string `json:"modalities"`
	Verbosity           string   `json:"verbosity"`

	// One budget, under vLLM's and llama.cpp's names.
	TokenBudget  *int `json:"thinking_token_budget"`
	BudgetTokens *int `json:"thinking_budget_tokens"`
}

// chatPrompt holds the parameters that decide what the model reads.
type chatPrompt struct {
	Messages   []message  `json:"messages"`
	Tools      []tool     `json:"tools"`
	ToolChoice toolChoice `json:"tool_choice"`
	Effort     string     `json:"reasoning_effort"`

	Variables        map[string]json.RawMessage `json:"chat_template_kwargs"`
	Continue         bool                       `json:"continue_final_message"`
	GenerationPrompt *bool                      `json:"add_generation_prompt"`
}

func (c *chatRequest) Check() (err error) {
	r := &c.request
	if err := c.addTo(r); err != nil {
		return err
	}
	if slices.ContainsFunc(c.Modalities, func(name string) bool { return name != "text" }) {
		return api.Unsupported("modalities", "only text is generated")
	}
	r.ParallelCalls, r.ThoughtBudget = c.ParallelToolCalls, cmp.Or(c.TokenBudget, c.BudgetTokens)
	r.LogProbs, err = generate.TopLogProbs(c.LogProbs, c.TopLogProbs)
	c.MaxTokens = cmp.Or(c.MaxCompletionTokens, c.MaxTokens)
	return cmp.Or(err, checkVerbosity("verbosity", c.Verbosity), c.settle())
}

func (p *chatPrompt) addTo(r *generate.Request) (err error) {
	if r.Messages, err = conversation(p.Messages); err != nil {
		return err
	}
	if p.GenerationPrompt != nil && *p.GenerationPrompt == p.Continue {
		return api.BadParam("add_generation_prompt", "must be false with continue_final_message, and true without")
	}
	r.Effort, r.Continue, r.Variables = p.Effort, p.Continue, map[string]any{}
	for name, value := range p.Variables {
		if usual, reserved := reservedVariables[name]; reserved && !api.IsEmpty(value) && string(value) != usual {
			return api.Unsupported("chat_template_kwargs."+name, "leave it out, or give it beside the messages")
		}
		if _, reserved := reservedVariables[name]; !reserved {
			r.Variables[name] = value
		}
	}
	return addTools(r, p.Tools, p.ToolChoice)
}

// reservedVariables are arguments of transformers' apply_chat_template that are not variables, with the value, if any,
// that they have anyway.
var reservedVariables = map[string]string{
	"messages": "", "tools": "", "chat_template": "",
	"add_generation_prompt": "true", "continue_final_message": "false",
}

func checkVerbosity(param, verbosity string) error {
	if verbosity != "" && verbosity != "medium" {
		return api.Unsupported(param, "say in the prompt how long the answer should be")
	}
	return nil
}

func (s service) chat(out *api.Response, r *http.Request) error {
	var request chatRequest
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	run, err := s.Start(r.Context(), out, &request.request)
	if err != nil {
		return err
	}
	defer run.Leave()

	c := completion{generation: &request.generation, run: run, out: out, idPrefix: "chatcmpl-", kind: "chat.completion"}
	if request.Stream {
		c.kind = "chat.completion.chunk"
		c.opening = object{"delta": object{"role": "assistant", "content": ""}, "logprobs": nil}
	}
	c.render = func(_ int, part pipeline.Answer) object {
		fields := object{"logprobs": nil}
		if request.LogProbs {
			fields["logprobs"] = object{"content": run.LogProbs(part.Pieces...), "refusal": nil}
		}
		if !request.Stream {
			fields["message"] = wholeMessage(part)
			return fields
		}
		delta := messageDelta(part.Pieces[0])
		if len(delta) == 0 && part.Reason == "" && !request.LogProbs {
			return nil
		}
		fields["delta"] = delta
		return fields
	}
	return c.send(r.Context())
}

func wholeMessage(answer pipeline.Answer) object {
	fields := object{"role": "assistant", "content": answer.Text, "refusal": nil}
	if answer.Reasoning != "" {
		fields["reasoning_content"] = answer.Reasoning
	}
	if len(answer.ToolCalls) == 0 {
		return fields
	}
	calls := make([]toolCall, len(answer.ToolCalls))
	for i, call := range answer.ToolCalls {
		calls[i] = newToolCall(call.ID, call.Name, string(call.Arguments))
	}
	if fields["tool_calls"] = calls; answer.Text == "" {
		fields["content"] = nil
	}
	return fields
}

func messageDelta(piece pipeline.Piece) object {
	delta := object{}
	if piece.Reasoning != "" {
		delta["reasoning_content"] = piece.Reasoning
	}
	if piece.Text != "" {
		delta["content"] = piece.Text
	}
	calls := make([]toolCall, len(piece.ToolCalls))
	for i, call := range piece.ToolCalls {
		calls[i] = newToolCall(call.ID, call.Name, call.Arguments)
		calls[i].Index, delta["tool_calls"] = &call.Index, calls
	}
	return delta
}
