package server

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// A soakModel is a source, and the route that takes a text for it.
type soakModel struct {
	Source
	route string
}

const embedRoute, classifyRoute = "POST /v1/embeddings", "POST /v1/classify"

func TestSoakOnDemand(t *testing.T) {
	var models []soakModel
	for _, family := range []string{"llama", "mistral", "qwen2", "qwen3", "gemma3", "phi3"} {
		models = append(models, soakModel{Source{Model: weights + "tiny-" + family}, textRoute})
	}
	soakOnDemand(t, models, roomForTwo)
}

// The tiny models would fit in the slack. These show that the memory of one that is unloaded is given back.
func TestRealSoakOnDemand(t *testing.T) {
	if os.Getenv("WICK_TEST_REAL") == "" {
		t.Skip("set WICK_TEST_REAL=1 to download 1.2 GB of models, and run them for minutes")
	}
	const smol, distilBERT = "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilbert-base-uncased"
	models := []soakModel{
		{Source{Model: smol}, textRoute}, {Source{Model: smol, Quant: "f16"}, textRoute},
		{Source{Model: smol, Quant: "q8_0"}, textRoute},
		{Source{Model: "distilbert/distilgpt2", Quant: "f16"}, textRoute},
		{Source{Model: distilBERT}, embedRoute}, {Source{Model: distilBERT + "-finetuned-sst-2-english"},
			classifyRoute},
	}
	soakOnDemand(t, models, func(c *Config) { c.MemoryBudget, c.CacheBudget = 625<<20, 32<<20 })
}

// ask returns the numbers in the answer to one of a few texts.
func (m soakModel) ask(ctx context.Context, s *testServer, text int) (numbers []float64, err error) {
	request := object{"model": m.Name, "input": fmt.Sprint("Night ", text)}
	if m.route == textRoute {
		request = object{"model": m.Name, "prompt": request["input"], "max_tokens": 2, "temperature": 0, "logprobs": 0}
	}
	got := s.call(ctx, m.route, string(must(json.Marshal(request))))
	var answer struct {
		textChoices
		Data []struct {
			Score     float64
			Embedding []float64
		}
	}
	if got.status != 200 || json.Unmarshal([]byte(got.body), &answer) != nil {
		return nil, fmt.Errorf("%d %s", got.status, got.body)
	}
	if m.route != textRoute {
		return append(answer.Data[0].Embedding, answer.Data[0].Score), nil
	}
	for _, p := range answer.Choices[0].LogProbs.LogProbs {
		numbers = append(numbers, *p)
	}
	return numbers, nil
}

// soakOnDemand sends 2,000 requests to a server whose budget holds two of the models. Each must get the answer of a
// server that has only its model. Some more requests are abandoned, most of them while their model loads.
func soakOnDemand(t *testing.T, models []soakModel, budget func(*Config)) {
	const texts, clients, visits, perVisit, slack = 4, 5, 16, 25, 200 << 20
	dev := device.CPU(device.Threads(1))
	defer dev.Close()
	s := listen(t, func(c *Config) { budget(c); c.Timeout = 10 * time.Minute })
	defer s.Close()
	want := make([][texts][]float64, len(models))
	for i := range models {
		m, alone := &models[i], listen(t, nil)
		m.Name, m.Options = fmt.Sprint(i), []pipeline.Option{pipeline.Device(dev), pipeline.KVDType(tensor.F32)}
		preloaded := m.Source
		preloaded.Preload = true
		must(0, alone.Add(t.Context(), preloaded))
		must(0, alone.Ready())
		for text := range texts {
			want[i][text] = must(m.ask(t.Context(), alone, text))
		}
		must(0, alone.Close())
		must(0, s.Add(t.Context(), m.Source))
	}
	must(0, s.Ready())

	debug.FreeOSMemory()
	self := must(process.NewProcess(int32(os.Getpid())))
	resident := func() int64 { return int64(must(self.MemoryInfo()).RSS) }
	before, peak, mostLoaded := resident(), int64(0), 0
	var left atomic.Int32
	left.Store(clients)
	var wg sync.WaitGroup
	for client := range clients {
		wg.Go(func() {
			defer left.Add(-1)
			random := rand.New(rand.NewPCG(20, uint64(client)))
			for visit := range visits {
				ctx, hangUp := context.WithTimeout(t.Context(), time.Duration(random.IntN(20))*time.Millisecond)
				_, _ = models[random.IntN(len(models))].ask(ctx, s, 0)
				hangUp()
				// The clients mostly agree on two models, or there would be a load for every request.
				i := (visit + random.IntN(2)) % len(models)
				for range perVisit {
					text := random.IntN(texts)
					got, err := models[i].ask(t.Context(), s, text)
					if !slices.EqualFunc(got, want[i][text], func(a, b float64) bool { return math.Abs(a-b) <= 1e-4 }) {
						t.Errorf("model %d, text %d: got %.4f and %v, want %.4f", i, text, got, err, want[i][text])
					}
				}
			}
		})
	}
	for ; left.Load() > 0; time.Sleep(5 * time.Millisecond) {
		peak, mostLoaded = max(peak, resident()), max(mostLoaded, len(s.catalog.Loaded()))
	}
	wg.Wait()

	loads := s.metric(t, "wick_model_loads_total")
	t.Logf("%d requests, %v loads; MiB resident: %d before, %d at the peak, with a budget of %d",
		clients*visits*perVisit, loads, before>>20, peak>>20, s.config.MemoryBudget>>20)
	if mostLoaded != 2 || loads <= float64(len(models)) || peak-before > s.config.MemoryBudget+slack {
		t.Errorf("up to %d models were loaded at once, in %d bytes more than before", mostLoaded, peak-before)
	}
}
