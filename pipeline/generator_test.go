package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// recite makes the model answer a prompt of one token with the given ids.
func (s *spy) recite(ids []int) {
	s.after = func(_ []int, step *nn.Step, logits *tensor.Tensor) *tensor.Tensor {
		values := make([]float32, logits.Len())
		values[ids[step.Sequences()[0].Cache.Len()-1]] = 1
		return tensor.FromSlice(logits, values, logits.Shape()...)
	}
}

func TestStopTextsNeverLeak(t *testing.T) {
	g, model := openSpy(t, "tiny-llama")
	const text = "ababac 東京🙂 the end"
	ids := g.Tokenizer().Encode(text)
	model.recite(ids)
	for _, c := range []struct {
		stops  []string
		want   string
		reason pipeline.FinishReason
	}{
		{nil, text, "length"},
		{[]string{"abac"}, "ab", "stop"},
		{[]string{"京🙂 t"}, "ababac 東", "stop"},
		{[]string{"c", "bac"}, "aba", "stop"},
		{[]string{"a"}, "", "stop"},
		{[]string{"end"}, "ababac 東京🙂 the ", "stop"},
		{[]string{"東京都", "ending"}, text, "length"},
	} {
		answer := succeed(complete(t, g, []int{20}, len(ids), pipeline.Stop(c.stops...)))
		if answer.Text != c.want || answer.Reason != c.reason || answer.AnswerTokens != len(answer.Pieces) {
			t.Errorf("stops %q: got %q, %+v", c.stops, answer.Text, answer.Finish)
		}
		for _, piece := range answer.Pieces {
			if !utf8.ValidString(piece.Text) {
				t.Errorf("stops %q: the piece %q is not UTF-8", c.stops, piece.Text)
			}
		}
	}
	answer := succeed(complete(t, g, []int{20}, 99, pipeline.StopIDs(g.Tokenizer().Encode("c")...), pipeline.Stop("ax")))
	if answer.Text != "ababa" || answer.Reason != pipeline.FinishStop {
		t.Errorf("at a stop token: got %q, %v", answer.Text, answer.Reason)
	}
}

func TestAStopTextMayBeASpecialToken(t *testing.T) {
	g, model := openSpy(t, "tiny-llama")
	ids := g.Tokenizer().Encode("one<|im_start|>two")
	model.recite(ids)
	for stop, want := range map[string]string{"<|im_start|>": "one", "<|im_end|>": "onetwo"} {
		if got := succeed(complete(t, g, []int{20}, len(ids), pipeline.Stop(stop))).Text; got != want {
			t.Errorf("stop %q: got %q, want %q", stop, got, want)
		}
	}
}

// openChanged opens a copy of tiny-llama in which some files have been replaced, or removed if empty.
func openChanged(t *testing.T, files map[string]string) *pipeline.Generator {
	dir := t.TempDir()
	succeed(0, os.CopyFS(dir, os.DirFS("../weights/tiny-llama")))
	for name, content := range files {
		succeed(0, os.Remove(filepath.Join(dir, name)))
		if content != "" {
			succeed(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
	}
	g := succeed(pipeline.OpenGenerator(t.Context(), dir))
	t.Cleanup(func() { g.Close() })
	return g
}

func TestDefaultsComeFromTheModel(t *testing.T) {
	type opts = []pipeline.GenerateOption
	text := func(config string, given opts) string {
		g := openChanged(t, map[string]string{"generation_config.json": config})
		return succeed(pipeline.Collect(g.Generate(t.Context(), "the", append(given, pipeline.Seed(1))...))).Text
	}
	const sampling = `{"do_sample": true, "temperature": 2.5, "top_k": 9, "max_new_tokens": 30}`
	const greedy = `{"temperature": 2.5, "top_k": 9, "max_new_tokens": 30}`
	wantGreedy := text("", opts{pipeline.MaxTokens(30)})
	wantSampled := text("", opts{pipeline.MaxTokens(30), pipeline.Temperature(2.5), pipeline.TopK(9)})
	if wantGreedy == wantSampled {
		t.Fatal("sampling changes nothing")
	}
	for i, c := range []struct {
		config string
		given  opts
		want   string
	}{
		{sampling, nil, wantSampled},
		{sampling, opts{pipeline.Temperature(0)}, wantGreedy},
		{greedy, nil, wantGreedy},
		{greedy, opts{pipeline.TopP(1)}, wantGreedy},
		{greedy, opts{pipeline.TopK(9)}, wantSampled},
	} {
		if got := text(c.config, c.given); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestTheContextIsALimit(t *testing.T) {
	config := string(succeed(os.ReadFile("../weights/tiny-llama/config.json")))
	g := openChanged(t, map[string]string{"config.json": strings.Replace(config, "8192", "100", 1)})
	for length, want := range map[int]int{90: 10, 99: 1, 100: 1} {
		if answer := succeed(complete(t, g, randomIDs(0, length), 50, pipeline.StopIDs())); answer.AnswerTokens != want || answer.Reason != pipeline.FinishLength {
			t.Errorf("after %d tokens: got %+v", length, answer.Finish)
		}
	}
	_, err := complete(t, g, randomIDs(0, 101), 1)
	if !errors.Is(err, pipeline.ErrTooLong) || !strings.Contains(err.Error(), "101 tokens and the model's context holds 100") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreInvalidInput(t *testing.T) {
	g := openChanged(t, map[string]string{"chat_template.jinja": ""})
	check := func(_ pipeline.Answer, err error) {
		t.Helper()
		if !errors.Is(err, pipeline.ErrInvalidInput) {
			t.Errorf("got %v", err)
		}
	}
	for _, opt := range []pipeline.GenerateOption{
		pipeline.MaxTokens(0), pipeline.Temperature(-1), pipeline.Temperature(math.NaN()), pipeline.TopK(-1), pipeline.TopP(1.1),
		pipeline.MinP(-0.1), pipeline.RepetitionPenalty(0), pipeline.PresencePenalty(math.Inf(1)), pipeline.Stop(""),
		pipeline.LogProbs(-1), pipeline.LogitBias(map[int]float64{320: 1}), pipeline.LogitBias(map[int]float64{1: math.NaN()}),
	} {
		check(pipeline.Collect(g.Generate(t.Context(), "a", opt)))
	}
	check(complete(t, g, nil, 1))
	check(complete(t, g, []int{-1}, 1))
	check(complete(t, g, []int{320}, 1))
	check(pipeline.Collect(g.Generate(t.Context(), strings.Repeat("a", 1<<22))))
	check(pipeline.Collect(g.Chat(t.Context(), []pipeline.Message{{Role: "user", Content: "a"}})))
}

func TestAnUnsupportedModelIsRefusedBeforeItsWeightsAreFetched(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := path.Base(r.URL.Path); strings.Contains(name, "model.") || strings.Contains(name, "tokenizer") {
			t.Errorf("%s was asked for", r.URL.Path)
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		w.Header().Set("ETag", `"config"`)
		_, _ = w.Write([]byte(`{"model_type": "mamba"}`))
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "")
	_, err := pipeline.OpenGenerator(t.Context(), "owner/model")
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), `"mamba"`) {
		t.Errorf("got %v", err)
	}
}

func TestMemoryIsSteady(t *testing.T) {
	g, _ := openSpy(t, "tiny-llama")
	measure := func() (stats runtime.MemStats) {
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats
	}
	calls := func(first int) {
		for seed := range 300 {
			succeed(complete(t, g, randomIDs(first+seed, 20), 4, pipeline.TopP(0.9)))
		}
	}
	calls(0)
	before := measure()
	calls(300)
	if grown := int(measure().HeapAlloc) - int(before.HeapAlloc); grown > 256<<10 {
		t.Errorf("300 more calls left %d more bytes", grown)
	}
}

// repeatedLayers serves the first layer's weights for every layer.
type repeatedLayers struct{ nn.Source }

func (r repeatedLayers) Names() (names []string) {
	for _, name := range r.Source.Names() {
		for layer := range 30 {
			names = append(names, strings.Replace(name, ".0.", fmt.Sprintf(".%d.", layer), 1))
		}
	}
	return names
}

func (r repeatedLayers) Tensor(name string, dev *device.Device) (*tensor.Tensor, error) {
	return r.Source.Tensor(regexp.MustCompile(`\.\d+\.`).ReplaceAllString(name, ".0."), dev)
}

func TestATokenOfThirtyLayersAllocatesUnder256KB(t *testing.T) {
	checkpoint := succeed(loader.Open(t.Context(), "../weights/tiny-llama"))
	defer checkpoint.Close()
	config := succeed(llama.ParseConfig(bytes.Replace(succeed(checkpoint.Config(t.Context())),
		[]byte(`"num_hidden_layers": 2`), []byte(`"num_hidden_layers": 30`), 1)))
	dev := device.CPU()
	model := succeed(nn.Load(repeatedLayers{succeed(checkpoint.Weights(t.Context()))}, dev,
		func(p nn.Params) *llama.Model { return llama.Load(p, config) }))
	g := succeed(pipeline.NewGenerator(model, succeed(checkpoint.Tokenizer(t.Context())), dev))
	defer g.Close()

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	succeed(complete(t, g, []int{20}, 128))
	runtime.ReadMemStats(&after)
	if perToken := (after.TotalAlloc - before.TotalAlloc) / 128; perToken > 256<<10 {
		t.Errorf("a token allocates %d bytes", perToken)
	}
}
