package tests

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
	"github.com/wick/wick/tensor"
)

// completer serves a checkpoint, and returns a function that gives a prompt's greedy text and its cached tokens.
func completer(t *testing.T, checkpoint string) func(prompt []int) (text string, cached int) {
	g := must(pipeline.OpenGenerator(t.Context(), "../weights/"+checkpoint, pipeline.KVDType(tensor.F32)))
	t.Cleanup(func() { g.Close() })
	s := server.New(server.Config{Log: slog.New(slog.DiscardHandler)})
	must(0, s.Ready(server.Model{Name: "m", Task: g}))
	return func(prompt []int) (string, int) {
		body := must(json.Marshal(map[string]any{"model": "m", "prompt": prompt, "max_tokens": 12, "temperature": 0}))
		request := httptest.NewRequest(http.MethodPost, "/v1/completions", bytes.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		recorder := httptest.NewRecorder()
		s.ServeHTTP(recorder, request)
		var response struct {
			Choices []struct{ Text string }
			Usage   struct {
				Details struct {
					Cached int `json:"cached_tokens"`
				} `json:"prompt_tokens_details"`
			}
		}
		if json.Unmarshal(recorder.Body.Bytes(), &response) != nil || len(response.Choices) != 1 {
			t.Fatal(recorder.Body)
		}
		return response.Choices[0].Text, response.Usage.Details.Cached
	}
}

func TestServedRecurrentModelsReuseAPrefix(t *testing.T) {
	for _, checkpoint := range []string{"tiny-qwen35", "tiny-lfm2"} {
		t.Run(checkpoint, func(t *testing.T) {
			var first []int
			for i := range 150 {
				first = append(first, 20+i*i%280)
			}
			warm := completer(t, checkpoint)
			warm(first)
			for _, prompt := range [][]int{first, slices.Concat(first, first[:40])} {
				want, _ := completer(t, checkpoint)(prompt)
				if got, cached := warm(prompt); got != want || cached < len(first)-1 {
					t.Errorf("%d tokens: got %q with %d cached, and %q from a new server", len(prompt), got, cached, want)
				}
			}
		})
	}
}
