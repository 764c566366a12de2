package server

import (
	"fmt"
	"net/http"
	"testing"
)

func TestEarlierCallsMayHaveAnyArguments(t *testing.T) {
	s := serve(t, nil, "tiny-llama")
	const body = `{"max_tokens": 1, "messages": [{"role": "user", "content": "a"},
		{"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": %q, "arguments": %q}}]},
		{"role": "tool", "tool_call_id": "1", "content": "That is not JSON."}]}`
	for _, arguments := range []string{`{"city": "Zü`, `{'city': 1}`, `{}{}`, " ", "null"} {
		if r := s.call(t.Context(), chatRoute, fmt.Sprintf(body, "weather", arguments)); r.status != http.StatusOK {
			t.Errorf("%q: got %d %s", arguments, r.status, r.body)
		}
	}
	s.call(t.Context(), chatRoute, fmt.Sprintf(body, "", "{}")).expectError(t, 400, "must have a name")
}
