package server

import (
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"

	"github.com/wick/wick/pipeline"
)

type textChoices struct {
	Choices []struct {
		Text     string
		Reason   string `json:"finish_reason"`
		LogProbs struct {
			Tokens   []string
			LogProbs []*float64           `json:"token_logprobs"`
			Top      []map[string]float64 `json:"top_logprobs"`
			Offsets  []int                `json:"text_offset"`
		}
	}
	Usage openai.CompletionUsage
}

// An evaluation harness sends a prompt with its continuation, and adds up the log-probabilities of the latter.
func TestEchoScoresThePromptAsTransformersDoes(t *testing.T) {
	s, want := serve(t, nil, "tiny-llama"), loadReference()
	whole := slices.Concat(want.PromptIDs, want.IDs)
	for _, maxTokens := range []int{0, 1} {
		var got textChoices
		request := object{"prompt": [][]int64{{70}, whole}, "echo": true, "logprobs": 5, "max_tokens": maxTokens}
		must(0, s.client.Post(t.Context(), "completions", request, &got))
		scores, start := got.Choices[1].LogProbs, len(want.PromptIDs)
		if len(scores.LogProbs) != len(whole)+maxTokens || len(got.Choices[0].LogProbs.Tokens) != 1+maxTokens {
			t.Fatalf("got %+v", got)
		}
		var answer, top []float64
		for _, p := range scores.LogProbs[start:len(whole)] {
			answer = append(answer, *p)
		}
		for _, p := range scores.Top[start] {
			top = append(top, p)
		}
		slices.Sort(top)
		slices.Reverse(top)
		if scores.LogProbs[0] != nil || scores.Top[0] != nil || !near(answer, want.LogProbs) ||
			!near(top[:5], want.TopLogProbs) || got.Usage.CompletionTokens != int64(2*maxTokens) {
			t.Errorf("with max_tokens %d: got %v, %v and %+v", maxTokens, answer, top, got.Usage)
		}
	}

	const text = `{"prompt": "zä z", "echo": true, "logprobs": 0, "max_tokens": 0`
	choice := decode[textChoices](t, s.call(t.Context(), textRoute, text+"}")).Choices[0]
	if offsets := choice.LogProbs.Offsets; choice.Text != "zä z" || choice.Reason != "length" ||
		!slices.Equal(offsets, []int{0, 1, 2, 2, 3}) {
		t.Errorf("got %+v", choice)
	}
	got := s.call(t.Context(), textRoute, text+`, "stream": true}`)
	if !strings.Contains(got.body, `"token_logprobs":[null,-`) {
		t.Errorf("streamed: got %+v", got)
	}
	huge := `{"echo": true, "logprobs": 20, "n": 99, "prompt": "` + strings.Repeat("z", 999) + `"}`
	s.call(t.Context(), textRoute, huge).expectError(t, 400, "64 MiB")
}

func TestAnAnswerOfNoTokens(t *testing.T) {
	s := serve(t, nil, "tiny-llama")
	for _, streamed := range []bool{false, true} {
		params := openai.ChatCompletionNewParams{Messages: asking("a"), MaxTokens: openai.Int(0),
			Logprobs: openai.Bool(true)}
		got := s.chatBy(t, streamed, params)
		if c := got.Choices[0]; c.Message.Content != "" || c.FinishReason != "length" || len(c.Logprobs.Content) > 0 ||
			got.Usage.PromptTokens == 0 || got.Usage.CompletionTokens != 0 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestClassifyingAndTokenising(t *testing.T) {
	s, chat := serve(t, nil, "tiny-distilbert", "tiny-llama"), loadReference()
	want := must(s.models[0].Task.(*pipeline.Classifier).Classify(t.Context(), []string{"good", "bad"}))
	body := `{"input": ["good", "bad"]}`
	got := decode[struct{ Data []pipeline.Classification }](t, s.call(t.Context(), "POST /v1/classify", body)).Data
	if len(got) != 2 || got[1].Label != want[1].Label || !slices.Equal(got[1].Labels, want[1].Labels) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	var ids struct{ Tokens []int64 }
	tokenize := func(path string, request object, into any) {
		must(0, s.client.Post(t.Context(), "../"+path, request, into))
	}
	if tokenize("tokenize", object{"messages": asking(chat.Prompt)}, &ids); !slices.Equal(ids.Tokens, chat.PromptIDs) {
		t.Errorf("got %v, want %v", ids.Tokens, chat.PromptIDs)
	}
	var text struct{ Prompt string }
	tokenize("detokenize", object{"model": "tiny-llama", "tokens": chat.PromptIDs}, &text)
	if !strings.Contains(text.Prompt, chat.Prompt+"<|im_end|>") {
		t.Errorf("got %q", text.Prompt)
	}
	// vLLM adds special tokens, and llama.cpp does not.
	for name, length := range map[string]int{"prompt": 3, "content": 1} {
		if tokenize("tokenize", object{name: "a"}, &ids); len(ids.Tokens) != length {
			t.Errorf("as %s: got %v", name, ids.Tokens)
		}
	}
}
