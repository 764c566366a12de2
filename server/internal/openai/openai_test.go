package openai

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

// FuzzDecodeBody checks that whatever is wrong with a body is the client's error, and that what is accepted is JSON.
func FuzzDecodeBody(f *testing.F) {
	f.Add([]byte(`{"messages": [{"role": "user", "id": "1", "content": [{"type": "text", "text": "a", "image": "A"}]}]}`))
	f.Add([]byte(`{"messages": [{"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]}],
		"tools": [{"type": "function", "function": {"name": "f"}}], "tool_choice": {"type": "function"},
		"response_format": {"type": "json_schema", "json_schema": {"schema": {}}}, "chat_template_kwargs": {"a": 1}}`))
	f.Add([]byte(`{"prompt": [[1], [2]], "stop": "a", "logit_bias": {"1": 2}, "n": 2, "response_format": null}`))
	f.Add([]byte(`{"logit_bias": {"a": 1e999}, "tools": [null], "messages": 1e999}`))
	f.Add([]byte(`{"input": [{"type": "reasoning", "summary": "b"}, {"type": "function_call", "name": "f"}],
		"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"name": "f"}]}, "text": {"format": null}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, request := range []any{new(chatRequest), new(textRequest), new(responseRequest), new(tokenizeRequest)} {
			err := dialect.Decode(t.Context(), body, request)
			if err != nil && api.Describe(err).Status != 400 {
				t.Errorf("%s: %v", body, err)
			}
			isJSON := json.Valid(bytes.TrimPrefix(body, []byte("\uFEFF")))
			if err == nil && !isJSON {
				t.Errorf("%s was accepted", body)
			}
		}
	})
}

func FuzzEmbeddingInputs(f *testing.F) {
	for _, seed := range []string{`"a"`, `["a", "b"]`, `[1, 2]`, `[[1], [2]]`, `null`, `7`, `{"a": []}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var in embeddingInputs
		var list documents
		if json.Unmarshal(data, &in) == nil && in.count() > api.MaxInputs {
			t.Errorf("%d inputs were decoded", in.count())
		}
		if json.Unmarshal(data, &list) == nil && len(list) > api.MaxInputs {
			t.Errorf("%d documents were decoded", len(list))
		}
	})
}

func TestRecentItemsAreBounded(t *testing.T) {
	var recent recentItems
	block := &generate.Block{Kind: generate.Words}
	block.Text.Write(make([]byte, 1<<20))
	refer := func(id string, times int) error {
		return recent.resolve(slices.Repeat([]item{{Type: "item_reference", ID: id}}, times))
	}
	for i := range 2 * recentBytes >> 20 {
		if recent.add(fmt.Sprint(i), block); refer("0", 1) != nil {
			t.Fatalf("an item in use was forgotten after %d others", i)
		}
	}
	if recent.bytes > recentBytes || refer("1", 1) == nil || refer("0", 5) == nil {
		t.Errorf("%d bytes are held in %d items", recent.bytes, len(recent.byID))
	}
}
