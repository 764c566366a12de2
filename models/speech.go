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
