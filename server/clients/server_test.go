// Package clients drives the server with the official Go clients of OpenAI, Anthropic and Ollama.
package clients

import (
	"encoding/json"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wick/wick/internal/testing/scripted"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
)

const weights = "../../weights/"

// What the model is told to say, and the parts of that.
const (
	thoughts, words, arguments = "It may be.", "Yes, in Zürich.", `{"unit": "C"}`

	thinking = "<think>\n" + thoughts + "\n</think>\n\n"
	call     = "<tool_call>\n" + `{"name": "weather", "arguments": ` + arguments + "}\n</tool_call>"
)

var schema = map[string]any{
	"type": "object", "properties": map[string]any{"unit": map[string]any{"enum": []string{"C", "F"}}},
	"required": []string{"unit"}, "additionalProperties": false,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve returns the address of a server with the scripted model "chat", and with "search", which it loads on demand.
func serve(t *testing.T, key string) (url string, model *scripted.Model) {
	model = scripted.Open(t, weights+"tiny-llama")
	s := server.New(server.Config{APIKey: key, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { s.Close() })
	search := server.Source{Name: "search", Model: weights + "tiny-bert"}
	search.Options = []pipeline.Option{pipeline.Threads(1)}
	must(0, s.Add(t.Context(), search))
	must(0, s.Ready(server.Model{Name: "chat", Task: model.Generator}))
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	return listening.URL, model
}

// bothWays runs a test with whole answers, and with streams.
func bothWays(t *testing.T, test func(t *testing.T, streamed bool)) {
	t.Run("whole", func(t *testing.T) { test(t, false) })
	t.Run("streamed", func(t *testing.T) { test(t, true) })
}

func expectUnit(t *testing.T, text string) {
	t.Helper()
	var got map[string]string
	if json.Unmarshal([]byte(text), &got) != nil || len(got) != 1 || got["unit"] != "C" && got["unit"] != "F" {
		t.Errorf("%q does not keep to the schema", text)
	}
}

func expectResultRead(t *testing.T, model *scripted.Model) {
	t.Helper()
	if !strings.Contains(model.Read(), "<|im_start|>tool\n21 degrees") {
		t.Errorf("the model read %q", model.Read())
	}
}
