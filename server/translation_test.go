package server

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func TestCompletionsOfAnEncoderDecoderAreThoseOfTransformers(t *testing.T) {
	var cases []struct {
		Model, Prompt string
		PromptIDs     []int
		Request       map[string]any
		Answers       []struct{ Text string }
	}
	must(0, json.Unmarshal(must(os.ReadFile("../tests/testdata/encoder_decoders/seeded.json")), &cases))
	renamed := map[string]string{
		"max_new_tokens": "max_tokens", "min_new_tokens": "min_tokens", "num_return_sequences": "n",
	}
	s := serve(t, nil, "tiny-bart")
	for _, c := range cases {
		if path.Base(c.Model) != "tiny-bart" {
			continue
		}
		var fields []option.RequestOption
		for key, value := range c.Request {
			fields = append(fields, option.WithJSONSet(cmp.Or(renamed[key], key), value))
		}
		var params openai.CompletionNewParams
		params.Prompt.OfString = openai.String(c.Prompt)
		got := must(s.client.Completions.New(t.Context(), params, fields...))
		streamed := make([]string, len(c.Answers))
		for stream := s.client.Completions.NewStreaming(t.Context(), params, fields...); stream.Next(); {
			choice := stream.Current().Choices[0]
			streamed[choice.Index] += choice.Text
		}
		for i, want := range c.Answers {
			counted := got.Usage.PromptTokens == int64(len(c.PromptIDs))
			if got.Choices[i].Text != want.Text || streamed[i] != want.Text || !counted {
				t.Errorf("%v: got %s and streamed %q, want %q", c.Request, got.RawJSON(), streamed[i], want.Text)
			}
		}
	}
}
