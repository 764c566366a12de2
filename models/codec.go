package models

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Codec turns one channel of sound into integer codes, and back. It must be safe to call from many goroutines.
//
// Both directions take the next piece of a signal, with a state that serves that signal and direction alone. With
// a nil state the piece is the whole signal.
type Codec interface {
	// Encode maps any number of samples, [samples], to the first codebooks' codes of the frames that they complete,
	// [codebooks, frames]. The last piece of a signal completes its last frame.
	Encode(samples *tensor.Tensor, codebooks int, s *nn.StreamState) *tensor.Tensor
	// Decode maps the first codebooks' codes, [codebooks, frames], to samples, [frames*FrameSize].
	Decode(codes *tensor.Tensor, s *nn.StreamState) *tensor.Tensor
	// Info describes the model.
	Info() CodecInfo
}

// CodecInfo describes a [Codec].
type CodecInfo struct {
	SampleRate   int // samples in a second
	FrameSize    int // samples in a frame
	Codebooks    int // the most codes in a frame; each refines those before it
	CodebookSize int // every code is below this
}
