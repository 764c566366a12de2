package clients

import (
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"

	"github.com/wick/wick/internal/testing/scripted"
)

// ollamaClient is for a server without a key, which this client has no way to send.
func ollamaClient(t *testing.T) (*api.Client, *scripted.Model) {
	address, model := serve(t, "")
	return api.NewClient(must(url.Parse(address)), http.DefaultClient), model
}

// chat returns the last response, with the message that they all add up to.
func chat(t *testing.T, client *api.Client, streamed bool, request api.ChatRequest) (last api.ChatResponse) {
	if request.Model = "chat"; !streamed {
		request.Stream = new(false)
	}
	whole := api.Message{Role: "assistant"}
	must(0, client.Chat(t.Context(), &request, func(r api.ChatResponse) error {
		whole.Content, whole.Thinking = whole.Content+r.Message.Content, whole.Thinking+r.Message.Thinking
		whole.ToolCalls, last = append(whole.ToolCalls, r.Message.ToolCalls...), r
		return nil
	}))
	last.Message = whole
	return last
}

func TestOllamasChat(t *testing.T) {
	bothWays(t, func(t *testing.T, streamed bool) {
		client, model := ollamaClient(t)
		request := api.ChatRequest{Messages: []api.Message{{Role: "user", Content: "Is it warm?"}}}
		model.Say(thinking + words)
		got := chat(t, client, streamed, request)
		if got.Message.Thinking != thoughts || got.Message.Content != words || !got.Done || got.DoneReason != "stop" ||
			got.EvalCount != len(model.Tokenizer().Encode(thinking+words))+1 || got.EvalDuration <= 0 {
			t.Errorf("got %+v", got)
		}

		parameters := must(json.Marshal(schema))
		request.Tools = api.Tools{{Type: "function", Function: api.ToolFunction{Name: "weather"}}}
		must(0, json.Unmarshal(parameters, &request.Tools[0].Function.Parameters))
		model.Say(call + call)
		asked := chat(t, client, streamed, request).Message
		if len(asked.ToolCalls) != 2 || asked.ToolCalls[1].Function.Index != 1 ||
			asked.ToolCalls[1].Function.Name != "weather" {
			t.Fatalf("got %+v", asked)
		}
		expectUnit(t, asked.ToolCalls[1].Function.Arguments.String())

		request.Messages = append(request.Messages, asked,
			api.Message{Role: "tool", ToolName: "weather", Content: "21 degrees"})
		request.Format, request.Think = parameters, &api.ThinkValue{Value: false}
		model.Say(`{"unit": "Kelvin"}`)
		expectUnit(t, chat(t, client, streamed, request).Message.Content)
		expectResultRead(t, model)
	})
}

func TestOllamasGenerate(t *testing.T) {
	client, model := ollamaClient(t)
	generate := func(request api.GenerateRequest) (text string, last api.GenerateResponse) {
		request.Model = "chat"
		must(0, client.Generate(t.Context(), &request, func(r api.GenerateResponse) error {
			text, last = text+r.Response, r
			return nil
		}))
		return text, last
	}
	model.Say(words)
	text, first := generate(api.GenerateRequest{Prompt: "Is it warm?", System: "Be brief."})
	model.Say("No.")
	_, second := generate(api.GenerateRequest{Prompt: "And here?", Context: first.Context})
	const want = "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nIs it warm?<|im_end|>\n" +
		"<|im_start|>assistant\n" + words + "<|im_end|>" +
		"<|im_start|>user\nAnd here?<|im_end|>\n<|im_start|>assistant\nNo.<|im_end|>"
	if got := model.Tokenizer().Decode(second.Context); text != words || got != want {
		t.Errorf("got %q, and the context %q", text, got)
	}

	model.Say("zzzz")
	text, last := generate(api.GenerateRequest{Prompt: "q", Raw: true, Options: map[string]any{"num_predict": 2}})
	if text != "zz" || last.DoneReason != "length" || model.Read() != "qz" {
		t.Errorf("raw: got %q and %+v, and the model read %q", text, last, model.Read())
	}
}

func TestOllamasModels(t *testing.T) {
	client, _ := ollamaClient(t)
	must(0, client.Heartbeat(t.Context()))
	if version := must(client.Version(t.Context())); strings.Count(version, ".") != 2 {
		t.Errorf("the version is %q", version)
	}
	list := must(client.List(t.Context())).Models
	if len(list) != 2 || list[0].Name != "search" || list[0].Details.Family != "bert" || len(list[0].Digest) != 64 {
		t.Errorf("got %+v", list)
	}
	for name, want := range map[string]string{"search": "embedding", "chat": "thinking"} {
		shown := must(client.Show(t.Context(), &api.ShowRequest{Model: name}))
		if last := shown.Capabilities[len(shown.Capabilities)-1]; last.String() != want {
			t.Errorf("got %+v", shown)
		}
	}

	embedded := must(client.Embed(t.Context(),
		&api.EmbedRequest{Model: "search", Input: []string{"a", "b"}, Dimensions: 2}))
	if v := embedded.Embeddings[1]; len(v) != 2 || math.Abs(math.Hypot(float64(v[0]), float64(v[1]))-1) > 1e-6 {
		t.Errorf("got %+v", embedded)
	}
	isLoaded := func() bool {
		return slices.ContainsFunc(must(client.ListRunning(t.Context())).Models,
			func(m api.ProcessModelResponse) bool { return m.Name == "search" && m.Size > 0 })
	}
	old := must(client.Embeddings(t.Context(), &api.EmbeddingRequest{Model: "search", Prompt: "a"}))
	if len(old.Embedding) != 32 || !isLoaded() {
		t.Errorf("got %+v", old)
	}
	stop := &api.GenerateRequest{Model: "search", KeepAlive: &api.Duration{}}
	if must(0, client.Generate(t.Context(), stop, func(api.GenerateResponse) error { return nil })); isLoaded() {
		t.Error("the model is still loaded")
	}

	err := client.Pull(t.Context(), &api.PullRequest{Model: "llama3.2"},
		func(api.ProgressResponse) error { return nil })
	if reply, ok := errors.AsType[api.StatusError](err); !ok || !strings.Contains(reply.ErrorMessage, "infer pull") {
		t.Errorf("got %v", err)
	}
}
