package models

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// SpeechModel writes down what it hears, with Whisper's features and special tokens. It must be safe to call from
// many goroutines.
type SpeechModel interface {
	// Encode maps the log-mel features of one window of sound, [MelBins, Frames], to [positions, width].
	Encode(features *tensor.Tensor) *tensor.Tensor
	// Forward is that of a [LanguageModel], for sequences whose Memory came from Encode. A step may hold the
	// sequences of several recordings.
	Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor
	// Info describes the model.
	Info() SpeechInfo
}

// SpeechInfo describes a [SpeechModel].
type SpeechInfo struct {
	LanguageInfo     // of the text that it writes for one window
	MelBins      int // features in a frame
	Frames       int // frames of 10 ms in a window
}

// SpeechAligner is a [SpeechModel] that shows where in the sound it looks as it writes, which gives the times of words.
type SpeechAligner interface {
	SpeechModel
	// DecoderHeads returns the number of the decoder's layers, and of the heads of cross-attention in each.
	DecoderHeads() (layers, heads int)
	// CrossAttention reads the ids of one sequence as Forward does. For each of the given heads, a layer and a head in
	// it, it calls visit with the weights of attention, [tokens, positions], which are valid during the call.
	CrossAttention(ids *tensor.Tensor, seq nn.Sequence, heads [][2]int, visit func(weights *tensor.Tensor))
}
