package clients

import (
	"errors"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

func anthropicClient(url string) anthropic.Client {
	return anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(url), option.WithAPIKey("key"))
}

func send(t *testing.T, url string, streamed bool, params anthropic.MessageNewParams) (whole anthropic.Message) {
	client := anthropicClient(url)
	if !streamed {
		return *must(client.Messages.New(t.Context(), params))
	}
	stream := client.Messages.NewStreaming(t.Context(), params)
	for stream.Next() {
		must(0, whole.Accumulate(stream.Current()))
	}
	return must(whole, stream.Err())
}

func asking() anthropic.MessageNewParams {
	return anthropic.MessageNewParams{Model: "chat", MaxTokens: 200, Messages: []anthropic.MessageParam{
		anthropic.NewUserMessage(anthropic.NewTextBlock("Is it warm?")),
	}}
}

func TestMessagesWithThoughtsAndStops(t *testing.T) {
	bothWays(t, func(t *testing.T, streamed bool) {
		url, model := serve(t, "key")
		params := asking()
		params.StopSequences = []string{", in"}
		model.Say(words)
		got := send(t, url, streamed, params)
		if got.Content[0].Text != "Yes" || got.StopReason != "stop_sequence" || got.StopSequence != ", in" ||
			!strings.Contains(model.Read(), "</think>") {
			t.Errorf("got %+v, and the model read %q", got, model.Read())
		}

		params = asking()
		params.Thinking = anthropic.ThinkingConfigParamOfEnabled(100)
		model.Say(thinking + words)
		got = send(t, url, streamed, params)
		if len(got.Content) != 2 || got.Content[0].Thinking != thoughts || got.Content[0].Signature == "" ||
			got.Content[1].Text != words || got.StopReason != "end_turn" {
			t.Errorf("got %+v", got)
		}
		client := anthropicClient(url)
		counted := must(client.Messages.CountTokens(t.Context(),
			anthropic.MessageCountTokensParams{Model: "chat", Messages: params.Messages, Thinking: params.Thinking}))
		if used := got.Usage; used.CacheReadInputTokens == 0 ||
			used.InputTokens+used.CacheReadInputTokens != counted.InputTokens {
			t.Errorf("%d tokens were counted, and the answer used %+v", counted.InputTokens, used)
		}
	})
}

func TestMessagesWithToolsAndSchemas(t *testing.T) {
	bothWays(t, func(t *testing.T, streamed bool) {
		url, model := serve(t, "key")
		params := asking()
		input := anthropic.ToolInputSchemaParam{Properties: schema["properties"]}
		params.Tools = []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{Name: "weather", InputSchema: input}}}
		model.Say(words + call + call)
		asked := send(t, url, streamed, params)
		blocks := asked.Content
		if len(blocks) != 3 || blocks[0].Text != words || blocks[2].Name != "weather" || blocks[1].ID == blocks[2].ID ||
			asked.StopReason != "tool_use" {
			t.Fatalf("got %+v", asked)
		}
		expectUnit(t, string(blocks[2].Input))

		result := anthropic.NewToolResultBlock(blocks[1].ID, "21 degrees", false)
		params.Messages = append(params.Messages, asked.ToParam(), anthropic.NewUserMessage(result))
		params.OutputConfig.Format.Schema = schema
		model.Say(`{"unit": "Kelvin"}`)
		expectUnit(t, send(t, url, streamed, params).Content[0].Text)
		expectResultRead(t, model)

		params.MaxTokens = int64(len(model.Tokenizer().Encode(call)) - 16)
		model.Say(call)
		if got := send(t, url, streamed, params); got.StopReason != "max_tokens" {
			t.Errorf("cut short: got %+v", got)
		}
	})
}

func TestAnthropicsModelsAndErrors(t *testing.T) {
	url, _ := serve(t, "key")
	client := anthropicClient(url)
	if list := must(client.Models.List(t.Context(), anthropic.ModelListParams{})).Data; len(list) != 1 ||
		list[0].ID != "chat" || list[0].CreatedAt.IsZero() {
		t.Errorf("got %+v", list)
	}
	_, err := client.Messages.New(t.Context(), asking(), option.WithAPIKey("other"))
	if reply, ok := errors.AsType[*anthropic.Error](err); !ok || reply.Type() != "authentication_error" ||
		reply.RequestID == "" {
		t.Errorf("with a wrong key: %v", err)
	}
}
