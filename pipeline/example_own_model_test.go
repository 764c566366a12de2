package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

type LanguageModel struct {
	tokens, positions *nn.Embedding
	norm              *nn.LayerNorm
	attention         *nn.SelfAttention
	head              *nn.Linear
}

func LoadLanguageModel(p nn.Params) *LanguageModel {
	square := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), 16, 16) }
	return &LanguageModel{
		tokens:    nn.LoadEmbedding(p.Sub("tokens"), 320, 16),
		positions: nn.LoadEmbedding(p.Sub("positions"), 64, 16),
		norm:      nn.LoadLayerNorm(p.Sub("norm"), 16, 1e-5),
		attention: &nn.SelfAttention{
			Query: square("q"), Key: square("k"), Value: square("v"), Output: square("out"), HeadDim: 8, Causal: true,
		},
		head: nn.LoadLinear(p.Sub("head"), 16, 320),
	}
}

func (m *LanguageModel) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x := m.tokens.Forward(ids).Add(m.positions.Forward(step.Positions())) // [tokens, 16]
	x = x.Add(m.attention.Forward(m.norm.Forward(x), step))
	return m.head.Forward(step.Outputs(x))
}

func (m *LanguageModel) Info() models.LanguageInfo {
	return models.LanguageInfo{VocabSize: 320, ContextLength: 64}
}

// A language model that was saved from PyTorch continues a text with the tokens that it chose there.
func Example_ownLanguageModel() {
	ctx, dev := context.Background(), device.CPU()
	checkpoint := orExit(loader.Open(ctx, "../weights/own-model/language.safetensors"))
	defer checkpoint.Close()
	model := orExit(nn.Load(orExit(checkpoint.Weights(ctx)), dev, LoadLanguageModel))
	other := orExit(loader.Open(ctx, "../weights/tiny-llama")) // for its tokenizer
	defer other.Close()

	g := orExit(pipeline.NewGenerator(model, orExit(other.Tokenizer(ctx)), dev))
	defer g.Close()
	for piece, err := range g.Generate(ctx, "The sky is", pipeline.Temperature(0), pipeline.MaxTokens(8)) {
		fmt.Print(orExit(piece, err).Token.ID, " ")
	}
	// Output: 70 230 19 292 177 243 249 40
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
