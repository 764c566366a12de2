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

// EncoderDecoder is a [LanguageModel] that reads one text and writes another. Its Info has a MemoryWidth and a StartID.
type EncoderDecoder interface {
	LanguageModel
	// Encode maps the integer ids of a step's tokens, [tokens], to [tokens, MemoryWidth]. The step's sequences are whole
	// texts, and have no caches. A text's rows are the Memory of the sequence that Forward writes for it.
	Encode(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor
}

// LanguageInfo describes a [LanguageModel].
type LanguageInfo struct {
	VocabSize     int // logits in a row, which may be more than the tokenizer has tokens
	ContextLength int // the most tokens in a sequence
	ShortContext  int // that of its nn.RoPE: a sequence that outgrows it is computed again. Most models have 0

	// A prompt may have more than ids if the model says so here.
	SpanWidth   int // the width of the embeddings that Forward passes through step.Splice; 0 if it does not
	MemoryWidth int // the width of the memory that it attends to; 0 if it has no cross-attention

	StartID int // the token that the decoder of an [EncoderDecoder] reads first
}
