package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

// responseRequest is a request to the Responses API. The server keeps no responses, so each has its whole conversation.
type responseRequest struct {
	generate.Sampling
	Model             string     `json:"model"`
	Instructions      *string    `json:"instructions"`
	Input             []item     `json:"input"`
	MaxOutputTokens   *int       `json:"max_output_tokens"`
	Tools             []tool     `json:"tools"`
	ToolChoice        toolChoice `json:"tool_choice"`
	ParallelToolCalls *bool      `json:"parallel_tool_calls"`
	Include           []string   `json:"include"`
	TopLogProbs       int        `json:"top_logprobs"`
	Stream            bool       `json:"stream"`
	Store             *bool      `json:"store"`
	Text              struct {
		Format    *responseFormat `json:"format"`
		Verbosity string          `json:"verbosity"`
	} `json:"text"`
	Reasoning struct {
		Effort          string `json:"effort"`
		Summary         string `json:"summary"`
		GenerateSummary string `json:"generate_summary"` // its older name
	} `json:"reasoning"`

	// These change nothing. The limit is on OpenAI's built-in tools, and a prompt that is too long is always an error.
	Metadata      map[string]string `json:"metadata"`
	StreamOptions struct{}          `json:"stream_options"`
	MaxToolCalls  int               `json:"max_tool_calls"`
	Truncation    string            `json:"truncation"`

	// These need a server that keeps responses.
	PreviousID   string          `json:"previous_response_id"`
	Conversation json.RawMessage `json:"conversation"`
	Background   bool            `json:"background"`

	request generate.Request // what Check makes of all the parameters
}

const sendItAll = "this server keeps no responses, so send the whole conversation in input, with store set to false"

func (q *responseRequest) Check() (err error) {
	switch {
	case q.PreviousID != "":
		return api.Unsupported("previous_response_id", sendItAll)
	case !api.IsEmpty(q.Conversation):
		return api.Unsupported("conversation", sendItAll)
	case q.Background:
		return api.Unsupported("background", "this server keeps no responses, so wait for this one or stream it")
	case len(q.Input) == 0:
		return api.BadParam("input", "must be a text, or have at least one item")
	}
	r := &q.request
	r.Model, r.Sampling, r.MaxTokens = q.Model, q.Sampling, q.MaxOutputTokens
	r.Effort, r.ParallelCalls = q.Reasoning.Effort, q.ParallelToolCalls
	isScored := slices.Contains(q.Include, "message.output_text.logprobs") || q.TopLogProbs > 0
	if r.LogProbs, err = generate.TopLogProbs(isScored, q.TopLogProbs); err != nil {
		return err
	}
	r.Format, err = q.Text.Format.convert("text.format")
	return cmp.Or(err, checkVerbosity("text.verbosity", q.Text.Verbosity), addTools(r, q.Tools, q.ToolChoice))
}

// addInput completes the request with its conversation.
func (q *responseRequest) addInput(recent *recentItems) (err error) {
	if err := recent.resolve(q.Input); err != nil {
		return err
	}
	r := &q.request
	if q.Instructions != nil && *q.Instructions != "" {
		r.Messages = []generate.Message{generate.TextMessage("system", *q.Instructions)}
	}
	for i, item := range q.Input {
		if r.Messages, err = item.appendTo(r.Messages, fmt.Sprintf("input[%d]", i)); err != nil {
			return err
		}
	}
	return nil
}

// An item of a conversation is a message, the assistant's thoughts, a call, its result, or the id of any of those.
type item struct {
	ID        string `json:"id"`
	Type      string `json:"type"`
	Role      string `json:"role"`
	Content   []part `json:"content"`
	Summary   []part `json:"summary"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Output    []part `json:"output"`
}

func (it *item) FromText(text string) { it.Role, it.Content = "user", []part{{Text: text}} }

func (it *item) Refusal() string {
	switch it.Type {
	case "", "message", "reasoning", "function_call", "function_call_output", "item_reference":
		return ""
	}
	return fmt.Sprintf("send messages, reasoning, and the calls and outputs of functions, not %.40q", it.Type)
}

func (it *item) isReference() bool {
	return it.Type == "item_reference" || it.Type == "" && it.Role == "" && it.ID != ""
}

// appendTo adds the item to a conversation, where the thoughts, words and calls of one turn are one message.
func (it *item) appendTo(messages []generate.Message, param string) (_ []generate.Message, err error) {
	m := generate.Message{Role: "assistant"}
	if last := len(messages) - 1; last >= 0 && it.continues(messages[last]) {
		m, messages = messages[last], messages[:last]
	}
	switch it.Type {
	case "reasoning":
		thoughts := it.Content
		if len(thoughts) == 0 {
			thoughts = it.Summary
		}
		m.Reasoning = generate.JoinText(convertParts(param+".content", thoughts))
	case "function_call":
		call, failure := earlierCall(param, it.CallID, it.Name, it.Arguments)
		m.ToolCalls, err = append(m.ToolCalls, call), failure
	case "function_call_output":
		m.Role, m.Name, m.ToolCallID, m.Parts = "tool", it.Name, it.CallID, convertParts(param+".output", it.Output)
	default:
		m.Parts = append(m.Parts, convertParts(param+".content", it.Content)...)
		m.Role, err = convertRole(param+".role", it.Role)
	}
	return append(messages, m), err
}

// continues reports whether the item belongs to the turn that a message has begun.
func (it *item) continues(m generate.Message) bool {
	if m.Role != "assistant" {
		return false
	}
	return it.Type == "function_call" || it.Role == "assistant" && (m.Parts == nil || m.ToolCalls != nil)
}
