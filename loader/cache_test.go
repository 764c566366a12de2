package loader_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/loader/internal/hubtest"
	"github.com/wick/wick/pipeline"
)

const tinyBERT = "../weights/tiny-bert"

// result runs a model on a text, and returns what all its settings files have a say in.
func result(ctx context.Context, name string) (string, error) {
	task, err := pipeline.Open(ctx, name, pipeline.Threads(1))
	if err != nil {
		return "", err
	}
	defer task.Close()
	text := strings.Repeat("Some words. ", 30)
	var value any
	switch task := task.(type) {
	case *pipeline.Embedder:
		value, err = task.Embed(ctx, []string{text})
	case *pipeline.Reranker:
		value, err = task.Rerank(ctx, "why", []string{text})
	case *pipeline.Generator:
		var answer pipeline.Answer
		messages := []pipeline.Message{{Role: "user", Content: "hi"}}
		answer, err = pipeline.Collect(task.Chat(ctx, messages, pipeline.MaxTokens(2), pipeline.Seed(1)))
		value = []any{answer.PromptIDs, answer.Text}
	}
	return fmt.Sprint(value), err
}

func TestAHalfFilledCacheNeverCountsAsWhole(t *testing.T) {
	for _, dir := range []string{tinyBERT, tinyLlama} {
		model, want := readFolder(dir), must(result(t.Context(), dir))
		for lost := range model {
			for _, mirror := range []bool{false, true} {
				h := model.serve(t)
				h.Mirror = mirror
				c := open(t, hubtest.Model)
				for name := range model {
					if name != lost {
						_, _ = c.ReadFile(t.Context(), name) // It arrives, whether or not the lost file is missed.
					}
				}
				var down atomic.Bool
				h.Gate = func(w http.ResponseWriter, _ *http.Request) bool {
					if down.Load() {
						w.WriteHeader(http.StatusServiceUnavailable)
					}
					return down.Load()
				}
				for _, state := range []string{"down", "offline", "online"} {
					down.Store(state == "down")
					t.Setenv("HF_HUB_OFFLINE", fmt.Sprint(state == "offline"))
					got, err := result(t.Context(), hubtest.Model)
					if got != want && (state == "online" || !errors.Is(err, loader.ErrOffline)) {
						t.Errorf("without %s, mirror = %v, %s: got %.80s and error %v", lost, mirror, state, got, err)
					}
				}
			}
		}
	}
}
