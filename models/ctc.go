package models

import "github.com/wick/wick/tensor"

// CTCModel scores a symbol, such as a letter or the blank, for each frame of a sound: connectionist temporal
// classification. It must be safe to call from many goroutines.
type CTCModel interface {
	// Forward maps the samples of one stretch of sound, [samples], to logits, [frames, VocabSize].
	Forward(samples *tensor.Tensor) *tensor.Tensor
	// Info describes the model.
	Info() CTCInfo
}

// CTCInfo describes a [CTCModel]. Frame i is computed around the samples from i×Hop to i×Hop+Span.
type CTCInfo struct {
	VocabSize int
	Hop       int // samples from one frame to the next
	Span      int // samples in a frame, and the fewest that Forward takes
}
