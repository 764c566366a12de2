package pipeline_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// spy is a tiny model whose steps a test can watch, hold up or spoil.
type spy struct {
	models.LanguageModel
	after func(ids []int, step *nn.Step, logits *tensor.Tensor) *tensor.Tensor
}

func (s *spy) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	logits := s.LanguageModel.Forward(ids, step)
	if s.after == nil {
		return logits
	}
	return s.after(tensor.ToSlice[int](ids), step, logits)
}

// watch has f called with the sequences of each step.
func (s *spy) watch(f func([]nn.Sequence)) {
	s.after = func(_ []int, step *nn.Step, logits *tensor.Tensor) *tensor.Tensor {
		f(step.Sequences())
		return logits
	}
}

// openSpy returns a generator with an exact cache, whose answers end only at their maximum length.
func openSpy(t *testing.T, name string, opts ...pipeline.Option) (*pipeline.Generator, *spy) {
	checkpoint := succeed(loader.Open(t.Context(), "../weights/"+name))
	t.Cleanup(func() { checkpoint.Close() })
	config := succeed(llama.ParseConfig(succeed(checkpoint.Config(t.Context()))))
	dev := device.CPU(device.Threads(1))
	model := &spy{LanguageModel: succeed(nn.Load(succeed(checkpoint.Weights(t.Context())), dev,
		func(p nn.Params) *llama.Model { return llama.Load(p, config) }))}
	opts = append(opts, pipeline.KVDType(tensor.F32))
	g := succeed(pipeline.NewGenerator(model, succeed(checkpoint.Tokenizer(t.Context())), dev, opts...))
	t.Cleanup(func() { g.Close() })
	return g, model
}

func succeed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// randomIDs returns ids of 10 and above, which leaves the lower ones for tests to give a meaning to.
func randomIDs(seed, n int) []int {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	ids := make([]int, n)
	for i := range ids {
		ids[i] = 10 + random.IntN(300)
	}
	return ids
}

func complete(t *testing.T, g *pipeline.Generator, prompt []int, n int, opts ...pipeline.GenerateOption) (pipeline.Answer, error) {
	return pipeline.Collect(g.GenerateIDs(t.Context(), prompt, append(opts[:len(opts):len(opts)], pipeline.MaxTokens(n))...))
}

func checkSameAnswer(t *testing.T, got, want pipeline.Answer) {
	t.Helper()
	if len(got.Pieces) != len(want.Pieces) || len(want.Pieces) == 0 {
		t.Errorf("got %d pieces, want %d", len(got.Pieces), len(want.Pieces))
		return
	}
	for i, piece := range got.Pieces {
		if a, b := piece.Token, want.Pieces[i].Token; a.ID != b.ID || math.Abs(a.LogProb-b.LogProb) > 1e-4 {
			t.Errorf("token %d is %v, want %v", i, a, b)
			return
		}
	}
}
