package models_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// bigram predicts each token from the one before it alone.
type bigram struct {
	logits *nn.Embedding // [token, next token]
}

func (m bigram) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return step.Outputs(m.logits.Forward(ids))
}

func (m bigram) Info() models.LanguageInfo {
	return models.LanguageInfo{VocabSize: m.logits.Weight.Dim(0), ContextLength: 100}
}

// Two methods are all that package pipeline needs to write text with a model.
func ExampleLanguageModel() {
	tok, err := tokenizer.New(tokenizer.Vocabulary{Algorithm: tokenizer.WordPiece, Tokens: []string{"[UNK]", "rock", "paper", "scissors"}})
	if err != nil {
		log.Fatal(err)
	}
	cpu := device.CPU()
	beatenBy := tensor.FromSlice(cpu, []float32{
		1, 0, 0, 0,
		0, 0, 1, 0, // rock: paper
		0, 0, 0, 1, // paper: scissors
		0, 1, 0, 0, // scissors: rock
	}, 4, 4)
	g, err := pipeline.NewGenerator(bigram{&nn.Embedding{Weight: beatenBy}}, tok, cpu)
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	answer, err := pipeline.Collect(g.Generate(context.Background(), "rock", pipeline.MaxTokens(4)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("rock" + answer.Text)
	// Output: rock paper scissors rock paper
}
