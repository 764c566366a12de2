package models

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Encoder gives each token of a text a vector. It must be safe to call from many goroutines.
type Encoder interface {
	// Forward maps the integer ids and segments of a step's tokens, each [tokens], to [tokens, width]. A segment is
	// 0, or 1 in the second text of a pair. The step's sequences are whole texts, and have no caches.
	Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor
	// Info describes the model.
	Info() EncoderInfo
}

// EncoderInfo describes an [Encoder].
type EncoderInfo struct {
	VocabSize     int // ids are below this
	ContextLength int // the most tokens in a sequence
}

// Classifier scores a text, or a pair of texts, for each of its labels. With one label it can serve as a reranker.
// It must be safe to call from many goroutines.
type Classifier interface {
	// Forward maps what an [Encoder] takes to logits, [sequences, labels].
	Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor
	// Info describes the model.
	Info() ClassifierInfo
}

// ClassifierInfo describes a [Classifier].
type ClassifierInfo struct {
	EncoderInfo
	Labels  []string
	Scoring Scoring
}

// TokenClassifier scores each token of a text for each of its labels. With the two labels "start" and "end" it finds
// the answer to a question. It must be safe to call from many goroutines.
type TokenClassifier interface {
	// Forward maps what an [Encoder] takes to logits, [tokens, labels].
	Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor
	// Info describes the model.
	Info() TokenClassifierInfo
}

// TokenClassifierInfo describes a [TokenClassifier].
type TokenClassifierInfo struct {
	EncoderInfo
	Labels []string // such as "O", "B-PER" and "I-PER"
}

// Scoring says how a classifier's logits become scores.
type Scoring int

// The kinds of scoring.
const (
	ScoreSoftmax Scoring = iota // the labels exclude each other
	ScoreSigmoid                // each label has a probability of its own
	ScoreRaw                    // the logits are the scores, as in regression
)
