package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// emptyCache gives the test a cache of its own, and a hub that it must not ask.
func emptyCache(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the hub was asked for %s", r.URL)
		http.NotFound(w, r)
	}))
	t.Cleanup(hub.Close)
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
}

// cache stores a checkpoint of weights/ as o/NAME, and returns its folder.
func cache(name, checkpoint string) string {
	repo, commit := filepath.Join(os.Getenv("HF_HUB_CACHE"), "models--o--"+name), strings.Repeat("a", 40)
	folder := filepath.Join(repo, "snapshots", commit)
	must(0, os.CopyFS(folder, os.DirFS(weights+checkpoint)))
	must(0, os.WriteFile(filepath.Join(folder, ".gitattributes"), nil, 0o666)) // the sign of a whole download
	must(0, os.Mkdir(filepath.Join(repo, "refs"), 0o777))
	must(0, os.WriteFile(filepath.Join(repo, "refs", "main"), []byte(commit), 0o666))
	return folder
}

// roomForTwo is a budget for two tiny language models, most of which is their caches.
func roomForTwo(c *Config) { c.MemoryBudget, c.CacheBudget = 5<<20, 3<<19 }

func serveCache(t *testing.T, change func(*Config), opts ...pipeline.Option) *testServer {
	dev := device.CPU(device.Threads(1))
	t.Cleanup(func() { dev.Close() })
	s := listen(t, change)
	t.Cleanup(func() { s.Close() })
	s.AddCache(append(opts, pipeline.Device(dev))...)
	must(0, s.Ready())
	return s
}

// names returns those that one of Ollama's routes lists.
func (s *testServer) names(t *testing.T, route string) (names []string) {
	t.Helper()
	for _, m := range decode[struct{ Models []struct{ Name string } }](t, s.call(t.Context(), route, "")).Models {
		names = append(names, m.Name)
	}
	return names
}

func (s *testServer) expectNames(t *testing.T, route string, want ...string) {
	t.Helper()
	if got := s.names(t, route); !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", route, got, want)
	}
}

const listed, loaded = "GET /api/tags", "GET /api/ps"

func (s *testServer) ask(ctx context.Context, model string) reply {
	return s.call(ctx, textRoute, fmt.Sprintf(`{"model": %q, "prompt": "a", "max_tokens": 2}`, model))
}

func TestTheCacheIsServedAsItChanges(t *testing.T) {
	emptyCache(t)
	cache("a", "tiny-llama")
	cache("codec", "tiny-mimi")
	must(0, os.Remove(filepath.Join(cache("half", "tiny-bert"), ".gitattributes")))
	s := serveCache(t, nil)
	s.expectNames(t, listed, "o/a")
	s.expectNames(t, loaded)

	cache("b", "tiny-bert")
	got := s.call(t.Context(), "POST /v1/embeddings", `{"input": "a"}`)
	if !strings.Contains(got.body, `"model":"o/b"`) {
		t.Errorf("got %+v", got)
	}
	s.call(t.Context(), "POST /v1/embeddings", `{"model": "o/a", "input": "a"}`).expectError(t, 400, "/v1/chat")
	s.expectNames(t, loaded, "o/b")
	for name, mention := range map[string]string{
		"o/absent": "has o/a", weights + "tiny-llama": "no model", "o/a@v2": "no model", "o/a:Q4_0": "no model",
		"o/codec": "infer inspect", "o/half": "infer pull",
	} {
		s.ask(t.Context(), name).expectError(t, 404, mention)
	}

	for range 2 { // A loaded model outlasts its files.
		if got := s.ask(t.Context(), "hf.co/o/a:latest"); got.status != 200 {
			t.Errorf("got %+v", got)
		}
		_, _ = loader.Remove(t.Context(), "o/a") // It fails the second time.
	}
	s.call(t.Context(), "POST /api/generate", `{"model": "o/a", "keep_alive": 0}`)
	s.ask(t.Context(), "o/a").expectError(t, 404, "no model")
	s.expectNames(t, listed, "o/b")
}

func TestTheLeastRecentlyUsedModelMakesRoom(t *testing.T) {
	emptyCache(t)
	for _, name := range []string{"a", "b", "c"} {
		cache(name, "tiny-llama")
	}
	s := serveCache(t, roomForTwo)
	for _, name := range []string{"o/a", "o/b", "o/a", "o/c"} {
		if got := s.ask(t.Context(), name); got.status != 200 {
			t.Fatalf("got %+v", got)
		}
		eventually(t, "it is idle", func() bool { return s.metric(t, `wick_requests_in_flight{model="`+name) == 0 })
	}
	s.expectNames(t, loaded, "o/a", "o/c")
	if loads := s.metric(t, "wick_model_loads_total"); loads != 3 {
		t.Errorf("there were %v loads", loads)
	}

	small := serveCache(t, func(c *Config) { c.MemoryBudget = 100 << 10 })
	small.ask(t.Context(), "o/a").expectError(t, 507, "--memory-budget")
}

// metric returns the sum of the series that start with a text.
func (s *testServer) metric(t *testing.T, start string) (sum float64) {
	for line := range strings.Lines(s.call(t.Context(), "GET /metrics", "").body) {
		if strings.HasPrefix(line, start) {
			sum += must(strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64))
		}
	}
	return sum
}

func TestAModelIsNeverUnloadedUnderARequest(t *testing.T) {
	emptyCache(t)
	for _, name := range []string{"a", "b"} {
		cache(name, "tiny-llama")
	}
	allowed := make(chan struct{})
	gated := pipeline.Architecture(llama.ParseConfig, func(p nn.Params, config *llama.Config) hooked {
		return hooked{llama.Load(p, config), func([]int) { <-allowed }}
	})
	s := serveCache(t, func(c *Config) { c.MemoryBudget, c.CacheBudget = 3<<20, 3<<19 }, gated)
	replies := make(chan reply)
	start := func(ctx context.Context, name string, inFlight float64) {
		go func() { replies <- s.ask(ctx, name) }()
		eventually(t, "it has arrived", func() bool { return s.metric(t, "wick_requests_in_flight") == inFlight })
	}
	start(t.Context(), "o/a", 1)
	eventually(t, "it runs", func() bool { return s.metric(t, "wick_answers_running") == 1 })

	// The load is for both of those that wait, so the first may give up.
	impatient, giveUp := context.WithCancel(t.Context())
	start(impatient, "o/b", 2)
	start(t.Context(), "o/b", 3)
	giveUp()
	<-replies
	eventually(t, "it has left", func() bool { return s.metric(t, "wick_requests_in_flight") == 2 })
	start(t.Context(), "o/a", 3)
	if loads := s.metric(t, "wick_model_loads_total"); loads != 1 {
		t.Errorf("%v models were loaded in the room for one", loads)
	}
	close(allowed)
	for range 3 {
		if got := <-replies; got.status != 200 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAnIdleModelExpires(t *testing.T) {
	emptyCache(t)
	cache("a", "tiny-llama")
	cache("b", "tiny-llama")
	s := serveCache(t, func(c *Config) { c.KeepAlive = time.Millisecond })
	s.call(t.Context(), ollamaRoute, `{"model": "o/a", "keep_alive": -1}`)
	s.ask(t.Context(), "o/a")
	s.ask(t.Context(), "o/b")
	eventually(t, "one is left", func() bool { return slices.Equal(s.names(t, loaded), []string{"o/a"}) })
	s.call(t.Context(), "POST /api/generate", `{"model": "o/a", "prompt": "a", "keep_alive": "1ms",
		"options": {"num_predict": 1}}`)
	eventually(t, "all is given back", func() bool { return s.metric(t, "wick_model_bytes") == 0 })
}

func TestAModelThatFailsToLoadIsTriedAgain(t *testing.T) {
	folder := t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS(weights+"tiny-llama")))
	s := listen(t, roomForTwo)
	defer s.Close()
	must(0, s.Add(t.Context(), Source{Name: "mine", Model: folder}))
	must(0, s.Ready())
	file := filepath.Join(folder, "model.safetensors")
	must(0, os.Rename(file, file+".away"))
	got := s.ask(t.Context(), "mine")
	if got.expectError(t, 500, "could not be loaded"); strings.Contains(got.body, folder) {
		t.Errorf("the client learns of the server's files: %s", got.body)
	}
	must(0, os.Rename(file+".away", file))
	if got := s.ask(t.Context(), "mine"); got.status != 200 {
		t.Errorf("got %+v", got)
	}
}

func TestSourcesHaveTheirOwnSettings(t *testing.T) {
	emptyCache(t)
	const wide = weights + "tiny-llama-wide"
	exact := []pipeline.Option{pipeline.KVDType(tensor.F32), pipeline.Threads(1)}
	s := listen(t, nil)
	defer s.Close()
	for _, source := range []Source{
		{Name: "plain", Model: wide, Aliases: []string{"gpt-4o"}, Preload: true},
		{Name: "drafted", Model: wide, Draft: wide},
		{Name: "small", Model: wide, Quant: "q4_0"},
		{Name: "bare", Model: wide, ChatTemplate: "{{ messages[0].content }}"},
	} {
		source.Options = exact
		must(0, s.Add(t.Context(), source))
	}
	for cause, source := range map[string]Source{
		"name of its own":  {Name: "other", Model: wide, Aliases: []string{"gpt-4o"}},
		"cannot be served": {Name: "codec", Model: weights + "tiny-mimi"},
		"its draft":        {Name: "other", Model: wide, Draft: "o/absent"},
		"cache":            {Name: "o/absent"},
	} {
		if err := s.Add(t.Context(), source); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	must(0, s.Ready())
	s.expectNames(t, listed, "plain", "gpt-4o", "drafted", "small", "bare")
	s.expectNames(t, loaded, "plain")

	answer := func(model string) (prompt int64, logProbs []float64) {
		got := s.chatBy(t, false, openai.ChatCompletionNewParams{
			Model: model, Messages: asking("a"), MaxTokens: openai.Int(4), Logprobs: openai.Bool(true),
		})
		return got.Usage.PromptTokens, logProbsOf(got.Choices[0].Logprobs.Content)
	}
	_, want := answer("gpt-4o")
	for model, isSame := range map[string]bool{"plain": true, "drafted": true, "small": false} {
		if _, got := answer(model); near(got, want) != isSame {
			t.Errorf("%s: got %v, beside %v", model, got, want)
		}
	}
	if prompt, _ := answer("bare"); prompt != 1 {
		t.Errorf("with its own template, the prompt has %d tokens", prompt)
	}
	must(0, s.Close())
	s.ask(t.Context(), "plain").expectError(t, 503, "shutting down")
}
