package server

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

// reference is what transformers generates with tiny-llama, at a repetition penalty of 1.3.
type reference struct {
	Prompt, Text          string
	PromptIDs, IDs        []int64
	LogProbs, TopLogProbs []float64
}

var penalty = option.WithJSONSet("repetition_penalty", 1.3)

func loadReference() reference {
	var cases []reference
	must(0, json.Unmarshal(must(os.ReadFile("../tests/testdata/generation.json")), &cases))
	return cases[0]
}

func near(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) <= 1e-4 })
}

func logProbsOf(tokens []openai.ChatCompletionTokenLogprob) (values []float64) {
	for _, token := range tokens {
		values = append(values, token.Logprob)
	}
	return values
}

func asking(text string) []openai.ChatCompletionMessageParamUnion {
	return []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text)}
}

// chatBy gets a completion whole, or has the client's own accumulator join it from a stream.
func (s *testServer) chatBy(t *testing.T, streamed bool, params openai.ChatCompletionNewParams, opts ...option.RequestOption) openai.ChatCompletion {
	t.Helper()
	if !streamed {
		return *must(s.client.Chat.Completions.New(t.Context(), params, opts...))
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := s.client.Chat.Completions.NewStreaming(t.Context(), params, opts...)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		if !whole.AddChunk(stream.Current()) {
			t.Fatalf("the client cannot use %s", stream.Current().RawJSON())
		}
	}
	return must(whole.ChatCompletion, stream.Err())
}

func TestChatGivesTransformersAnswer(t *testing.T) {
	s, want := serve(t, nil, "tiny-llama"), loadReference()
	parts := openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{openai.TextContentPart(want.Prompt)})
	for round, messages := range [][]openai.ChatCompletionMessageParamUnion{asking(want.Prompt), {parts}} {
		got := s.chatBy(t, round == 1, openai.ChatCompletionNewParams{
			Model: "tiny-llama", Messages: messages, N: openai.Int(3), MaxCompletionTokens: openai.Int(24),
			Logprobs: openai.Bool(true), TopLogprobs: openai.Int(5),
		}, penalty)
		for i, choice := range got.Choices {
			var top []float64
			for _, token := range choice.Logprobs.Content[0].TopLogprobs {
				top = append(top, token.Logprob)
			}
			if choice.Index != int64(i) || choice.Message.Role != "assistant" || choice.Message.Content != want.Text || choice.FinishReason != "length" ||
				!near(logProbsOf(choice.Logprobs.Content), want.LogProbs) || !near(top, want.TopLogProbs) {
				t.Errorf("round %d: got %+v", round, choice)
			}
		}
		prompt, used := int64(len(want.PromptIDs)), got.Usage
		if len(got.Choices) != 3 || got.Model != "tiny-llama" || used.PromptTokens != prompt || used.CompletionTokens != 72 ||
			used.TotalTokens != prompt+72 || used.PromptTokensDetails.CachedTokens != int64(round)*(prompt-1) {
			t.Errorf("round %d: got %d choices and %+v", round, len(got.Choices), used)
		}
	}
}

func TestSeedsAndStops(t *testing.T) {
	s := serve(t, nil, "tiny-llama")
	params := openai.ChatCompletionNewParams{
		Messages: asking("hi"), N: openai.Int(2), MaxTokens: openai.Int(30), Temperature: openai.Float(1), Seed: openai.Int(-7),
		LogitBias: map[string]int64{"70": 100, "71": 100, "72": 100}, // d, e and f
	}
	first, second := s.chatBy(t, false, params).Choices, s.chatBy(t, true, params).Choices
	text := first[0].Message.Content
	if text != second[0].Message.Content || first[1].Message.Content != second[1].Message.Content || text == first[1].Message.Content {
		t.Errorf("got %+v and %+v", first, second)
	}
	params.Stop.OfString = openai.String(text[20:24])
	if got := s.chatBy(t, true, params).Choices[0]; got.Message.Content != text[:strings.Index(text, text[20:24])] || got.FinishReason != "stop" {
		t.Errorf("%q stopped at %q: got %+v", text, text[20:24], got)
	}
}

func TestTextCompletions(t *testing.T) {
	s, want := serve(t, nil, "tiny-llama"), loadReference()
	params := openai.CompletionNewParams{
		Prompt:    openai.CompletionNewParamsPromptUnion{OfArrayOfTokenArrays: [][]int64{{40, 41}, want.PromptIDs}},
		MaxTokens: openai.Int(24), Logprobs: openai.Int(2), N: openai.Int(2),
	}
	got := must(s.client.Completions.New(t.Context(), params, penalty))
	if len(got.Choices) != 4 || got.Choices[2].Text != want.Text || !near(got.Choices[3].Logprobs.TokenLogprobs, want.LogProbs) ||
		got.Usage.PromptTokens != int64(2+len(want.PromptIDs)) {
		t.Errorf("got %s", got.RawJSON())
	}
	var text string
	var logProbs []float64
	for stream := s.client.Completions.NewStreaming(t.Context(), params, penalty); stream.Next(); {
		if choice := stream.Current().Choices[0]; choice.Index == 2 {
			text, logProbs = text+choice.Text, append(logProbs, choice.Logprobs.TokenLogprobs...)
		}
	}
	if text != want.Text || !near(logProbs, want.LogProbs) {
		t.Errorf("streamed: got %q and %v", text, logProbs)
	}
	echoed := must(s.client.Completions.New(t.Context(), openai.CompletionNewParams{
		Prompt: openai.CompletionNewParamsPromptUnion{OfString: openai.String("abc")}, Echo: openai.Bool(true), LogitBias: map[string]int64{"70": 100},
	}))
	if got := echoed.Choices[0].Text; got != "abc"+strings.Repeat("d", 16) {
		t.Errorf("echoed: got %q", got)
	}
}

const weather = `{"type": "object", "properties": {"unit": {"enum": ["C", "F"]}, "now": {"type": "boolean"}},
	"required": ["unit", "now"], "additionalProperties": false}`

func checkWeather(t *testing.T, text string) {
	t.Helper()
	var got struct {
		Unit string
		Now  *bool
	}
	if json.Unmarshal([]byte(text), &got) != nil || got.Now == nil || got.Unit != "C" && got.Unit != "F" || strings.Index(text, "unit") > strings.Index(text, "now") {
		t.Errorf("%q does not keep to the schema, in its order", text)
	}
}

func TestStructuredOutputAndToolCalls(t *testing.T) {
	s := serve(t, nil, "tiny-llama")
	for _, streamed := range []bool{false, true} {
		params := openai.ChatCompletionNewParams{Messages: asking("Is it warm?"), MaxTokens: openai.Int(200)}
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "weather", Strict: openai.Bool(true), Schema: json.RawMessage(weather)},
		}
		checkWeather(t, s.chatBy(t, streamed, params).Choices[0].Message.Content)

		params.ResponseFormat.OfJSONSchema = nil
		params.Tools = []openai.ChatCompletionToolUnionParam{
			openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{Name: "other"}),
			openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{Name: "weather", Strict: openai.Bool(true)}),
		}
		params.ToolChoice = openai.ToolChoiceOptionFunctionToolChoice(openai.ChatCompletionNamedToolChoiceFunctionParam{Name: "weather"})
		ordered := option.WithJSONSet("tools.1.function.parameters", json.RawMessage(weather))
		asked := s.chatBy(t, streamed, params, ordered)
		choice := asked.Choices[0]
		if calls := choice.Message.ToolCalls; choice.FinishReason != "tool_calls" || len(calls) != 1 || calls[0].Function.Name != "weather" || calls[0].ID == "" {
			t.Fatalf("got %+v", choice)
		}
		call := choice.Message.ToolCalls[0]
		checkWeather(t, call.Function.Arguments)

		params.Messages = append(params.Messages, choice.Message.ToParam(), openai.ToolMessage("21 degrees", call.ID))
		params.ToolChoice, params.MaxTokens = openai.ChatCompletionToolChoiceOptionUnionParam{}, openai.Int(2)
		if used := s.chatBy(t, streamed, params, ordered).Usage; used.PromptTokens < asked.Usage.PromptTokens+int64(len(call.Function.Arguments)/2) {
			t.Errorf("the call and its result did not reach the prompt: %+v", used)
		}
	}
}

func TestEmbeddingsAndReranking(t *testing.T) {
	s := serve(t, nil, "tiny-bert", "tiny-bert-reranker")
	texts := []string{"the first text", strings.Repeat("a long one ", 400), "third"}
	want := must(s.models[0].Task.(*pipeline.Embedder).Embed(t.Context(), texts))
	params := openai.EmbeddingNewParams{Model: "tiny-bert", Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: texts}}
	got := must(s.client.Embeddings.New(t.Context(), params))
	for i, e := range want {
		if item := got.Data[i]; item.Index != int64(i) || strings.Contains(item.RawJSON(), "dropped_tokens") != (i == 1) ||
			!slices.EqualFunc(item.Embedding, e.Vector, func(a float64, b float32) bool { return float32(a) == b }) {
			t.Errorf("text %d: got %s", i, item.RawJSON())
		}
	}
	if got.Usage.TotalTokens != int64(want[0].Tokens+want[1].Tokens+want[2].Tokens) {
		t.Errorf("got %+v", got.Usage)
	}
	var packed struct{ Data []struct{ Embedding string } }
	params.EncodingFormat = "base64"
	must(0, s.client.Post(t.Context(), "embeddings", params, &packed))
	vector := make([]float32, len(want[2].Vector))
	must(binary.Decode(must(base64.StdEncoding.DecodeString(packed.Data[2].Embedding)), binary.LittleEndian, vector))
	if !slices.Equal(vector, want[2].Vector) {
		t.Errorf("in base64: got %v", vector)
	}

	best := must(s.models[1].Task.(*pipeline.Reranker).Rerank(t.Context(), "which", texts))[0]
	var ranked struct {
		Results []struct {
			Index    int
			Score    float32 `json:"relevance_score"`
			Document struct{ Text string }
		}
	}
	request := object{"query": "which", "documents": []any{texts[0], object{"text": texts[1]}, texts[2]}, "top_n": 1, "return_documents": true}
	must(0, s.client.Post(t.Context(), "rerank", request, &ranked))
	if r := ranked.Results; len(r) != 1 || r[0].Index != best.Index || r[0].Score != best.Score || r[0].Document.Text != texts[best.Index] {
		t.Errorf("got %+v, want %+v", r, best)
	}
}

func TestTranscriptions(t *testing.T) {
	s := serve(t, nil, "tiny-whisper")
	sound := must(os.ReadFile("../tests/testdata/whisper/chirps.flac"))
	var want strings.Builder
	opts := []pipeline.TranscribeOption{pipeline.Language("de"), pipeline.Temperatures(0.1)}
	for segment, err := range s.models[0].Task.(*pipeline.Transcriber).Transcribe(t.Context(), must(audio.NewReader(bytes.NewReader(sound))), opts...) {
		want.WriteString(must(segment, err).Text)
	}
	send := func(sound []byte, format openai.AudioResponseFormat, opts ...option.RequestOption) (string, error) {
		got, err := s.client.Audio.Transcriptions.New(t.Context(), openai.AudioTranscriptionNewParams{
			Model: "whisper-1", File: bytes.NewReader(sound), Language: openai.String("de"),
			Temperature: openai.Float(0.1), ResponseFormat: format,
		}, opts...)
		if got == nil {
			return "", err
		}
		return got.Text, err
	}
	for _, format := range []openai.AudioResponseFormat{"", "verbose_json"} {
		if got := must(send(sound, format)); got == "" || got != strings.TrimSpace(want.String()) {
			t.Errorf("as %q: got %q, want %q", format, got, want.String())
		}
	}
	var subtitles []byte
	if must(send(sound, "vtt", option.WithResponseBodyInto(&subtitles))); !bytes.HasPrefix(subtitles, []byte("WEBVTT")) {
		t.Errorf("got %q", subtitles)
	}
	for cause, sound := range map[string][]byte{"400": []byte("this is not a sound file"), "413": make([]byte, 2<<20)} {
		if _, err := send(sound, ""); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
