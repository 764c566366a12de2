//go:build linux && !gorgonia

package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudaidle"
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

type blankWeights map[string]*tensor.Tensor

func (w blankWeights) Names() []string { return slices.Collect(maps.Keys(w)) }

func (w blankWeights) Tensor(name string, _ *device.Device) (*tensor.Tensor, error) {
	return w[name], nil
}

// blankLlama has the shapes of Llama 3.1 8B. Its layers share their weights, which are borrowed as a file's are.
func blankLlama(dev *device.Device) (models.LanguageModel, error) {
	const layers, vocab, hidden, keys, wide = 32, 128256, 4096, 1024, 14336
	config, err := llama.ParseConfig(fmt.Appendf(nil, `{"model_type": "llama", "num_hidden_layers": %d, "vocab_size": %d,
		"hidden_size": %d, "intermediate_size": %d, "num_key_value_heads": 8, "max_position_embeddings": 8192}`,
		layers, vocab, hidden, wide))
	if err != nil {
		return nil, err
	}
	embedding, zeros := tensor.Empty(dev, tensor.BF16, vocab, hidden), make([]byte, tensor.BF16.Bytes(wide*hidden))
	borrow := func(rows, columns int) *tensor.Tensor {
		return tensor.Borrow(dev, tensor.BF16, zeros[:tensor.BF16.Bytes(rows*columns)], nil, rows, columns)
	}
	norm, square, narrow, up := borrow(1, hidden).Reshape(hidden), borrow(hidden, hidden), borrow(keys, hidden), borrow(wide, hidden)
	weights := blankWeights{"model.embed_tokens.weight": embedding, "model.norm.weight": norm, "lm_head.weight": embedding}
	for name, weight := range (blankWeights{
		"input_layernorm": norm, "post_attention_layernorm": norm,
		"self_attn.q_proj": square, "self_attn.k_proj": narrow, "self_attn.v_proj": narrow, "self_attn.o_proj": square,
		"mlp.gate_proj": up, "mlp.up_proj": up, "mlp.down_proj": up.Reshape(hidden, wide),
	}) {
		for i := range layers {
			weights[fmt.Sprintf("model.layers.%d.%s.weight", i, name)] = weight
		}
	}
	return nn.Load(weights, dev, func(p nn.Params) models.LanguageModel { return llama.Load(p, config) })
}

// limitedModel calls stop in its last step.
type limitedModel struct {
	models.LanguageModel
	steps, tokens, limit int
	stop                 func()
}

func (m *limitedModel) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	m.steps, m.tokens = m.steps+1, m.tokens+ids.Len()
	if m.steps == m.limit {
		m.stop()
	}
	return m.LanguageModel.Forward(ids, step)
}

var clientSettings = [][]pipeline.GenerateOption{
	{pipeline.Temperature(0.6), pipeline.TopP(0.9)},
	{pipeline.Temperature(0.7), pipeline.TopP(0.8), pipeline.TopK(20), pipeline.RepetitionPenalty(1.05)},
	{pipeline.Temperature(0.8), pipeline.MinP(0.05), pipeline.LogitBias(map[int]float64{7: -2})},
	{pipeline.Temperature(1), pipeline.LogProbs(5)},
}

// keepAsking sends one request after another until the context ends. All prompts start alike, as those of chats do.
func keepAsking(ctx context.Context, g *pipeline.Generator, client int) error {
	random := rand.New(rand.NewPCG(uint64(client), 0))
	for {
		prompt := make([]int, 30+random.IntN(470))
		for i := 20; i < len(prompt); i++ {
			prompt[i] = random.IntN(g.Info().VocabSize)
		}
		opts := append(slices.Clip(clientSettings[client%len(clientSettings)]), pipeline.MaxTokens(50+random.IntN(450)))
		for _, err := range g.GenerateIDs(ctx, prompt, opts...) {
			if err != nil {
				return err
			}
		}
	}
}

// A load is 16 sampled clients of a large model on a GPU that does nothing.
type load struct {
	dev       *device.Device
	model     *limitedModel
	generator *pipeline.Generator
}

func newLoad(t testing.TB) *load {
	l := &load{dev: cudaidle.Open(t)}
	model, err := blankLlama(l.dev)
	text, readErr := os.ReadFile("../../../weights/tiny-llama/tokenizer.json")
	tok, parseErr := tokenizer.Parse(text)
	if err := errors.Join(err, readErr, parseErr); err != nil {
		t.Fatal(err)
	}
	l.model = &limitedModel{LanguageModel: model}
	if l.generator, err = pipeline.NewGenerator(l.model, tok, l.dev, pipeline.CacheBudget(32<<30)); err != nil {
		t.Fatal(err)
	}
	return l
}

// run returns the share of the steps that replayed a graph which an earlier step had made.
func (l *load) run(t testing.TB, steps int) (replayed float64) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l.model.limit, l.model.stop = steps, cancel
	var clients errgroup.Group
	for client := range 16 {
		clients.Go(func() error {
			defer cancel()
			return keepAsking(ctx, l.generator, client)
		})
	}
	if err := errors.Join(clients.Wait(), l.generator.Close()); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	stats := statsOf(l.dev)
	t.Logf("%d steps of %d rows in all: %+v", l.model.steps, l.model.tokens, stats)
	return float64(stats.Replays-stats.Captures) / float64(l.model.steps)
}

func TestStepsReplayAsClientsComeAndGo(t *testing.T) {
	if replayed := newLoad(t).run(t, 3000); replayed < 0.95 || replayed > 1 {
		t.Errorf("%.1f%% of the steps were replayed", 100*replayed)
	}
}

// processTime counts every thread, so the collector and the clients too.
func processTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// An operation is a step. The run starts cold, so give it thousands: -benchtime 5000x.
func BenchmarkHostStep(b *testing.B) {
	l := newLoad(b)
	b.ReportAllocs()
	b.ResetTimer()
	before := processTime(b)
	replayed := l.run(b, b.N)
	b.ReportMetric(float64(processTime(b)-before)/float64(b.N), "cpu-ns/op")
	b.ReportMetric(100*replayed, "%replayed")
}
