package pipeline_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

func ask(t *testing.T, g *pipeline.Generator, prompt pipeline.Input) (pipeline.Answer, error) {
	return pipeline.Collect(g.Answers(t.Context(), []pipeline.Input{prompt}, 1, pipeline.MaxTokens(4), pipeline.LogProbs(0)))
}

// A span of the model's own embeddings must give the answer of the ids that they stand for.
func TestEqualIDsWithOtherSpansShareNothingPastTheSpansStart(t *testing.T) {
	table := succeed(loader.LoadTensors("../weights/tiny-llama/model.safetensors", device.CPU()))["model.embed_tokens.weight"]
	g, _ := openSpy(t, "tiny-llama")
	placeholders := randomIDs(0, 700)
	for i, c := range []struct{ start, seed, cached int }{{70, 1, 0}, {70, 2, 70}, {70, 1, 699}, {40, 1, 40}, {70, 2, 699}} {
		hidden := randomIDs(c.seed, 500)
		span := nn.Span{Start: c.start, Embeddings: tensor.Embedding(tensor.FromSlice(table, hidden), table)}
		got := succeed(ask(t, g, pipeline.IDInput(placeholders).WithSpans(span)))
		if got.CachedTokens != c.cached {
			t.Errorf("prompt %d found %d tokens cached, want %d", i, got.CachedTokens, c.cached)
		}
		alone, _ := openSpy(t, "tiny-llama")
		plain := slices.Concat(placeholders[:c.start], hidden, placeholders[c.start+len(hidden):])
		checkSameAnswer(t, got, succeed(ask(t, alone, pipeline.IDInput(plain))))
	}
	if got := succeed(ask(t, g, pipeline.IDInput(placeholders))); got.CachedTokens != 70 {
		t.Errorf("the bare ids found %d tokens cached", got.CachedTokens)
	}
}

func TestPromptsShareACacheAsFarAsTheirPositionsAgree(t *testing.T) {
	g, _ := openSpy(t, "tiny-llama")
	ids := randomIDs(0, 50)
	placed := func(gapAt int) pipeline.Input {
		positions := make([]int, len(ids))
		for i := range positions {
			if positions[i] = i; i >= gapAt {
				positions[i] += 9
			}
		}
		return pipeline.IDInput(ids).WithPositions(positions)
	}
	plain := succeed(ask(t, g, pipeline.IDInput(ids)))
	for _, c := range []struct{ gapAt, cached int }{{50, 49}, {30, 30}, {30, 49}, {0, 0}} {
		got := succeed(ask(t, g, placed(c.gapAt)))
		if got.CachedTokens != c.cached {
			t.Errorf("with a gap at %d, %d tokens were cached, want %d", c.gapAt, got.CachedTokens, c.cached)
		}
		if c.gapAt != 30 { // RoPE sees only distances.
			checkSameAnswer(t, got, plain)
		} else if got.Pieces[0].Token == plain.Pieces[0].Token {
			t.Error("a gap within the prompt changes nothing")
		}
	}
}

// listener is a decoder that consists of cross-attention.
type listener struct {
	embedding *tensor.Tensor
	attention *nn.CrossAttention
	memories  map[*tensor.Tensor]bool // those that it has been given
}

func (m *listener) Info() models.LanguageInfo {
	return models.LanguageInfo{VocabSize: 320, ContextLength: 64, MemoryWidth: 8}
}

func (m *listener) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	for _, seq := range step.Sequences() {
		m.memories[seq.Memory] = true
	}
	return step.Outputs(m.attention.Forward(tensor.Embedding(ids, m.embedding), step)).MatMulTransposed(m.embedding)
}

func TestAMemoryIsKnownByItsContent(t *testing.T) {
	normal := func(seed uint64, shape ...int) *tensor.Tensor {
		return tensor.Normal(device.CPU(), tensor.F32, rand.New(rand.NewPCG(seed, 0)), 0, 1, shape...)
	}
	square := &nn.Linear{Weight: normal(1, 8, 8)}
	text, _ := openSpy(t, "tiny-llama")
	open := func() (*pipeline.Generator, *listener) {
		attention := &nn.CrossAttention{Query: square, Key: square, Value: square, Output: square, HeadDim: 4}
		m := &listener{normal(2, 320, 8), attention, map[*tensor.Tensor]bool{}}
		g := succeed(pipeline.NewGenerator(m, text.Tokenizer(), device.CPU()))
		t.Cleanup(func() { g.Close() })
		return g, m
	}
	g, m := open()
	for i, c := range []struct{ memory, prompt, cached int }{{3, 0, 0}, {4, 0, 0}, {3, 0, 19}, {4, 1, 0}} {
		prompt := pipeline.IDInput(randomIDs(c.prompt, 20)).WithMemory(normal(uint64(c.memory), 70, 8))
		got := succeed(ask(t, g, prompt))
		if got.CachedTokens != c.cached {
			t.Errorf("prompt %d found %d tokens cached, want %d", i, got.CachedTokens, c.cached)
		}
		alone, _ := open()
		checkSameAnswer(t, got, succeed(ask(t, alone, prompt)))
	}
	if len(m.memories) != 2 {
		t.Errorf("two memories were projected %d times", len(m.memories))
	}
	for want, prompt := range map[string]pipeline.Input{
		"needs a memory": pipeline.IDInput([]int{1}), "takes no spans": pipeline.IDInput([]int{1}).WithSpans(nn.Span{}),
	} {
		if _, err := ask(t, g, prompt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestInputsThatDoNotFitAreRefused(t *testing.T) {
	g, _ := openSpy(t, "tiny-llama")
	rows := func(n int) *tensor.Tensor { return tensor.Zeros(device.CPU(), tensor.F32, n, g.Info().SpanWidth) }
	var gone *tensor.Tensor
	tensor.Scoped(rows(1), func(x *tensor.Tensor) *tensor.Tensor {
		gone = x.Clone()
		return nil
	})
	ids := pipeline.IDInput([]int{1, 2, 3})
	for want, prompt := range map[string]pipeline.Input{
		"span 0 is not floats":        ids.WithSpans(nn.Span{Embeddings: rows(2).Narrow(1, 0, 3)}),
		"starts at token -1":          ids.WithSpans(nn.Span{Start: -1, Embeddings: rows(1)}),
		"span 1 starts at token 1":    ids.WithSpans(nn.Span{Embeddings: rows(2)}, nn.Span{Start: 1, Embeddings: rows(1)}),
		"past the end":                ids.WithSpans(nn.Span{Start: 2, Embeddings: rows(2)}),
		"after its scope ended":       ids.WithSpans(nn.Span{Embeddings: gone}),
		"not on 2":                    ids.WithPositions([]int{0, 1, 2}, []int{0, 1, 2}),
		"2 positions":                 ids.WithPositions([]int{0, 1}),
		"outside the model's context": ids.WithPositions([]int{0, -1, 2}),
		"attends to no memory":        ids.WithMemory(rows(1)),
	} {
		if _, err := ask(t, g, prompt); !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid request with %q", err, want)
		}
	}
	if _, err := ask(t, g, ids.WithPositions(slices.Repeat([][]int{{0, 1, 2}}, 3)...)); err == nil || !strings.Contains(err.Error(), "three axes") {
		t.Errorf("with three axes, got %v", err)
	}
}
