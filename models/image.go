package models

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// ImageEncoder gives a picture a vector. Like the other models of pictures, it takes the pixels that package vision
// prepares, and must be safe to call from many goroutines.
type ImageEncoder interface {
	// EmbedImages maps pixels, [batch, 3, height, width], to [batch, width].
	EmbedImages(pixels *tensor.Tensor) *tensor.Tensor
}

// DualEncoder gives pictures and texts vectors in one space, as CLIP does.
type DualEncoder interface {
	ImageEncoder
	// EmbedTexts maps the integer ids of a step's tokens, [tokens], to [sequences, width].
	EmbedTexts(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor
	// Info describes the model.
	Info() DualEncoderInfo
}

// DualEncoderInfo describes a [DualEncoder].
type DualEncoderInfo struct {
	EncoderInfo
	// Padded says that every text must be filled up to ContextLength with the tokenizer's pad_token.
	Padded bool
	// The logit of a picture and a text is the cosine of their vectors × LogitScale + LogitBias.
	LogitScale, LogitBias float64
	Scoring               Scoring
}

// ImageClassifier scores a picture for each of its labels.
type ImageClassifier interface {
	// Forward maps pixels, [batch, 3, height, width], to logits, [batch, labels].
	Forward(pixels *tensor.Tensor) *tensor.Tensor
	// Info describes the model.
	Info() ImageClassifierInfo
}

// ImageClassifierInfo describes an [ImageClassifier].
type ImageClassifierInfo struct {
	Labels  []string
	Scoring Scoring
}

// Detector proposes boxes in a picture, and scores each for each of its labels.
type Detector interface {
	// Detect maps pixels, [batch, 3, height, width], to probabilities, [batch, boxes, labels], and to each box's left,
	// top, right and bottom as fractions of the picture, [batch, boxes, 4].
	Detect(pixels *tensor.Tensor) (scores, boxes *tensor.Tensor)
	// Labels names what the model finds.
	Labels() []string
}
