package models

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// LanguageModel predicts the next token. It must be safe to call from many goroutines.
type LanguageModel interface {
	// Forward maps the integer ids of a step's tokens, [tokens], to the logits of the rows that step.Outputs
	// selects, [outputs, VocabSize].
	Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor
	// Info describes the model.
	Info() LanguageInfo
}

// LanguageInfo describes a [LanguageModel].
type LanguageInfo struct {
	VocabSize     int // logits in a row, which may be more than the tokenizer has tokens
	ContextLength int // the most tokens in a sequence
}
