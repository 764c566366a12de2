package loader_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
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

// gate has the hub treat the model as gated, for a client without a token.
func gate(h *hubtest.Hub, lists bool) {
	h.Gate = func(w http.ResponseWriter, r *http.Request) bool {
		if lists && hubtest.Subject(r) == "listing" {
			return false
		}
		w.Header().Set("X-Error-Code", "GatedRepo")
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
}

// A recordedCache is one that tests/reference/hub_client.py had another program fill.
type recordedCache struct {
	Model string
	Whole bool
	Files map[string]string
}

func (c recordedCache) restore(t *testing.T, cache string, model files) {
	for name, entry := range c.Files {
		path := filepath.Join(cache, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o777))
		switch kind, value, _ := strings.Cut(entry, " "); kind {
		case "link":
			if err := os.Symlink(value, path); err != nil {
				t.Skip(err)
			}
		case "copy":
			must(0, os.WriteFile(path, []byte(model[value]), 0o666))
		default:
			must(0, os.WriteFile(path, []byte(value), 0o666))
		}
	}
}

func TestTheCachesOfOtherProgramsWork(t *testing.T) {
	var caches map[string]recordedCache
	must(0, json.Unmarshal(must(os.ReadFile("../tests/testdata/hub/caches.json")), &caches))
	for name, cache := range caches {
		model := readFolder("../weights/" + cache.Model)
		want := must(result(t.Context(), "../weights/"+cache.Model))
		for _, state := range []string{"online", "offline", "unreachable", "gated", "gated and unlisted"} {
			if state == "gated and unlisted" && !cache.Whole {
				continue // Nothing tells this from a whole cache, so it runs with a warning.
			}
			t.Run(name+", "+state, func(t *testing.T) {
				h := model.serve(t)
				cache.restore(t, h.Cache, model)
				switch state {
				case "offline":
					t.Setenv("TRANSFORMERS_OFFLINE", "1")
				case "unreachable":
					h.Stop()
				case "gated", "gated and unlisted":
					gate(h, state == "gated")
				}
				got, err := result(t.Context(), hubtest.Model)
				if runs := cache.Whole || state == "online"; runs != (err == nil) || runs && got != want {
					t.Errorf("got %.80s and error %v, want %.80s", got, err, want)
				}
			})
		}
	}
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
