package server

import (
	"strings"
	"testing"
)

func chatBody(more string) string {
	return `{"messages": [{"role": "user", "content": "a"}], "max_tokens": 9, ` + more + "}"
}

// refusedWithin pairs a parameter with a request in which it could change the answer.
var refusedWithin = [][2]string{
	{"response_format.regex", chatBody(`"response_format": {"type": "text", "regex": "a+"}`)},
	{"response_format.type", chatBody(`"response_format": {"type": "text", "schema": {}}`)},
	{"json_schema.items", chatBody(`"response_format": {"type": "json_schema", "json_schema": {"items": {}}}`)},
	{"format.schema", chatBody(`"response_format": {"type": "text", "schema": {}, "json_schema": {"schema": true}}`)},
	{"stream_options.chunk_size", chatBody(`"stream_options": {"chunk_size": 2}`)},
	{"tools[0].function.input_schema", chatBody(`"tools": [{"function": {"name": "f", "input_schema": {}}}]`)},
	{"tool_choice.allowed_tools", chatBody(`"tool_choice": {"type": "function", "allowed_tools": {}}`)},
	{"kwargs.continue_final_message", chatBody(`"chat_template_kwargs": {"continue_final_message": true}`)},
	{"kwargs.add_generation_prompt", chatBody(`"chat_template_kwargs": {"add_generation_prompt": false}`)},
	{"messages[1].prefix", `{"messages": [{"role": "user"}, {"role": "assistant", "prefix": true}]}`},
	{"messages[0].images", `{"messages": [{"role": "user", "images": ["AAAA"]}]}`},
	{"messages[0].content[0].image", `{"messages": [{"role": "user", "content": [{"type": "text", "image": "A"}]}]}`},
	{"messages[0].tool_calls[0].function.input", `{"messages": [{"tool_calls": [{"function": {"input": "1"}}]}]}`},
	{"messages[0].role", `{"messages": [{"role": 1}]}`},
}

// echoedConversation has what clients and other servers add to messages.
const echoedConversation = `{"max_tokens": 1, "stream_options": {"include_obfuscation": false}, "messages": [
	{"role": "user", "id": "1", "images": [],
		"content": [{"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}]},
	{"role": "assistant", "content": null, "refusal": null, "annotations": [{}], "parsed": {},
		"provider_specific_fields": {}, "tool_calls": [{"index": 0, "id": "c", "type": "function",
			"function": {"name": "f", "arguments": "{}", "parsed_arguments": {}}}]},
	{"Role": "tool", "tool_call_id": "c", "content": "1", "status": "success"}],
	"chat_template_kwargs": {"add_generation_prompt": true}}`

func TestNestedParametersAreObeyedOrRefused(t *testing.T) {
	s := serve(t, nil, "tiny-llama")
	for _, c := range refusedWithin {
		s.call(t.Context(), chatRoute, c[1]).expectError(t, 400, c[0]+" ")
	}
	if got := s.call(t.Context(), chatRoute, echoedConversation); got.status != 200 {
		t.Errorf("with parameters that change nothing: %+v", got)
	}
	for _, format := range []string{
		`{"type": "json_object", "schema": {"const": 17}}`,
		`{"type": "json_schema", "name": "n", "schema": {"const": 17}}`,
		`{"type": "json_schema", "json_schema": {"description": "d", "strict": true, "schema": {"const": 17}}}`,
	} {
		got := s.call(t.Context(), chatRoute, chatBody(`"response_format": `+format))
		if !strings.Contains(got.body, `"content":"17"`) {
			t.Errorf("%s: got %+v", format, got)
		}
	}
	crowded := `{"messages": [` + strings.Repeat("{},", maxObjects) + "{}]}"
	s.call(t.Context(), chatRoute, crowded).expectError(t, 400, "100000")
}
