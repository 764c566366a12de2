package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
)

func chatBody(more string) string {
	return `{"messages": [{"role": "user", "content": "a"}], "max_tokens": 9, ` + more + "}"
}

// refusedWithin maps a parameter to a request in which it could change the answer.
var refusedWithin = map[string]string{
	"response_format.regex":                       chatBody(`"response_format": {"type": "text", "regex": "a+"}`),
	"response_format.type":                        chatBody(`"response_format": {"type": "text", "schema": {}}`),
	"response_format.json_schema.properties":      chatBody(`"response_format": {"type": "json_schema", "json_schema": {"properties": {}}}`),
	"response_format.schema":                      chatBody(`"response_format": {"type": "json_schema", "schema": {}, "json_schema": {"schema": true}}`),
	"stream_options.chunk_size":                   chatBody(`"stream_options": {"chunk_size": 2}`),
	"tools[0].function.input_schema":              chatBody(`"tools": [{"type": "function", "function": {"name": "f", "input_schema": {}}}]`),
	"tool_choice.allowed_tools":                   chatBody(`"tool_choice": {"type": "function", "allowed_tools": {}}`),
	"chat_template_kwargs.continue_final_message": chatBody(`"chat_template_kwargs": {"continue_final_message": true}`),
	"chat_template_kwargs.add_generation_prompt":  chatBody(`"chat_template_kwargs": {"add_generation_prompt": false}`),
	"messages[1].prefix":                          `{"messages": [{"role": "user"}, {"role": "assistant", "prefix": true}]}`,
	"messages[0].images":                          `{"messages": [{"role": "user", "images": ["AAAA"]}]}`,
	"messages[0].content[0].image":                `{"messages": [{"role": "user", "content": [{"type": "text", "image": "AAAA"}]}]}`,
	"messages[0].tool_calls[0].function.input":    `{"messages": [{"tool_calls": [{"function": {"input": "1"}}]}]}`,
	"messages[0].role":                            `{"messages": [{"role": 1}]}`,
}

// echoedConversation has what clients and other servers add to messages.
const echoedConversation = `{"max_tokens": 1, "stream_options": {"include_obfuscation": false}, "messages": [
	{"role": "user", "id": "1", "images": [], "content": [{"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}]},
	{"role": "assistant", "content": null, "refusal": null, "annotations": [{}], "parsed": {}, "provider_specific_fields": {},
		"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": {"name": "f", "arguments": "{}", "parsed_arguments": {}}}]},
	{"Role": "tool", "tool_call_id": "c", "content": "1", "status": "success"}],
	"chat_template_kwargs": {"add_generation_prompt": true}}`

func TestNestedParametersAreObeyedOrRefused(t *testing.T) {
	s := serve(t, nil, "tiny-llama")
	for param, body := range refusedWithin {
		s.call(t.Context(), chatRoute, body).expectError(t, 400, param+" ")
	}
	if got := s.call(t.Context(), chatRoute, echoedConversation); got.status != 200 {
		t.Errorf("with parameters that change nothing: %+v", got)
	}
	for _, format := range []string{
		`{"type": "json_object", "schema": {"const": 17}}`,
		`{"type": "json_schema", "name": "n", "schema": {"const": 17}}`,
		`{"type": "json_schema", "json_schema": {"name": "n", "description": "d", "strict": true, "schema": {"const": 17}}}`,
	} {
		if got := s.call(t.Context(), chatRoute, chatBody(`"response_format": `+format)); !strings.Contains(got.body, `"content":"17"`) {
			t.Errorf("%s: got %+v", format, got)
		}
	}
	s.call(t.Context(), chatRoute, `{"messages": [`+strings.Repeat("{},", maxObjects)+"{}]}").expectError(t, 400, "100000")
}

// FuzzDecodeBody checks that whatever is wrong with a body is the client's error, and that what is accepted is JSON.
func FuzzDecodeBody(f *testing.F) {
	for _, body := range refusedWithin {
		f.Add([]byte(body))
	}
	f.Add([]byte(echoedConversation))
	f.Add([]byte(`{"prompt": [[1], [2]], "stop": "a", "logit_bias": {"1": 2}, "n": 2, "response_format": null}`))
	f.Add([]byte(`{"logit_bias": {"a": 1e999}, "tools": [null], "messages": 1e999}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, request := range []completionRequest{new(chatRequest), new(textRequest)} {
			err := decodeBody(t.Context(), body, request)
			if known, ok := errors.AsType[*apiError](err); err != nil && (!ok || known.status != http.StatusBadRequest) {
				t.Errorf("%s: %v", body, err)
			}
			if err == nil && (len(request.prompts()) == 0 || !json.Valid([]byte(strings.TrimPrefix(string(body), "\uFEFF")))) {
				t.Errorf("%s was accepted", body)
			}
		}
	})
}
