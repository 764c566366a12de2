package tests

import (
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
)

// Granite's template offers tools and leaves out the calls. SmolLM2's has no place for either.
func TestRealToolUse(t *testing.T) {
	requireRealModels(t)
	t.Run("Granite", func(t *testing.T) { checkToolUse(t, "ibm-granite/granite-3.1-1b-a400m-instruct") })
	t.Run("SmolLM2", func(t *testing.T) { checkToolUse(t, "HuggingFaceTB/SmolLM2-360M-Instruct") })
}

// checkToolUse has a model call a tool unforced, take its result and answer, through OpenAI's own client.
func checkToolUse(t *testing.T, name string) {
	g := must(pipeline.OpenGenerator(t.Context(), name, onCPU))
	defer g.Close()
	handler := server.New(server.Config{Log: slog.New(slog.DiscardHandler)})
	must(0, handler.Ready(server.Model{Name: name, Task: g}))
	listening := httptest.NewServer(handler)
	defer listening.Close()
	client := openai.NewClient(option.WithBaseURL(listening.URL+"/v1"), option.WithAPIKey("none"), option.WithMaxRetries(0))

	request := openai.ChatCompletionNewParams{
		Model: name, Temperature: openai.Float(0), MaxTokens: openai.Int(80),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("What is the weather in Boston right now?")},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: "get_current_weather", Description: openai.String("Get the current weather in a city"),
			Parameters: openai.FunctionParameters{
				"type": "object", "required": []string{"city"},
				"properties": map[string]any{"city": map[string]any{"type": "string", "description": "The city's name"}},
			},
		})},
	}
	first := must(client.Chat.Completions.New(t.Context(), request)).Choices[0]
	t.Log(first.RawJSON())
	if first.FinishReason != "tool_calls" || len(first.Message.ToolCalls) != 1 || first.Message.Content != "" {
		t.Fatal("want one call, and no text")
	}
	call := first.Message.ToolCalls[0]
	if call.Function.Name != "get_current_weather" || !strings.Contains(call.Function.Arguments, "Boston") {
		t.Error("want a call for the weather in Boston")
	}

	request.Messages = append(request.Messages, first.Message.ToParam(),
		openai.ToolMessage(`{"temperature": "17 degrees", "sky": "cloudy"}`, call.ID))
	second := must(client.Chat.Completions.New(t.Context(), request)).Choices[0]
	if t.Log(second.RawJSON()); len(second.Message.ToolCalls) > 0 || !strings.Contains(second.Message.Content, "17") {
		t.Error("want an answer with the result")
	}
}
