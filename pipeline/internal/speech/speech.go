// Package speech transcribes sound of any length with a Whisper model.
//
// The model hears one window at a time, 30 s in published checkpoints, and writes segments of text between
// timestamps. The next window starts where the last whole segment ended, so that no word is cut in two, or else at a
// pause, so that several can be in progress. A recording encodes its own windows; a scheduler decodes those of all
// recordings together.
package speech

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Config holds what a [Recognizer] is made of.
type Config struct {
	Model     models.SpeechModel
	Tokenizer *tokenizer.Tokenizer
	Rules     Rules
	Features  Features
	Device    *device.Device
	KVDType   tensor.DType
	Parallel  int // the most windows computed at once
}

// A Recognizer is safe for concurrent use.
type Recognizer struct {
	Config
	*vocabulary
	info      models.SpeechInfo
	mel       *audio.LogMel
	scheduler *schedule.Scheduler
	slots     *semaphore.Weighted // held while a window is computed, never while waiting for the caller
}

// New checks that the model and its tokenizer follow Whisper's conventions.
func New(c Config) (r *Recognizer, err error) {
	r = &Recognizer{Config: c, info: c.Model.Info(), slots: semaphore.NewWeighted(int64(c.Parallel))}
	if r.info.Frames < 2 || r.info.ContextLength < 8 {
		return nil, fmt.Errorf("the model's window or context is too short: %+v", r.info)
	}
	if err := c.Rules.check(); err != nil {
		return nil, err
	}
	// These two look at the encoder's tokens, and sound has none.
	r.Rules.PromptPenalty, r.Rules.PromptNoRepeatNGram = 0, 0
	if r.vocabulary, err = newVocabulary(c.Tokenizer, r.info.VocabSize, c.Rules); err != nil {
		return nil, err
	}
	r.scheduler = newScheduler(c)
	r.mel, err = c.Features.newLogMel(r.info)
	return r, err
}

// Wait returns once the windows that were being computed are done.
func (r *Recognizer) Wait() {
	_ = r.slots.Acquire(context.Background(), int64(r.Parallel)) // It fails only when its context does.
	r.slots.Release(int64(r.Parallel))
}

// A Request holds the checked settings of one transcription.
type Request struct {
	Language     string // one of Languages, or empty to detect it
	Translate    bool
	Words        bool // time each word; CheckAlignment must allow it
	Prompt       []int
	Temperatures []float64 // at least one
	Beams        int       // at temperature 0; or 0 for the model's own
	Batch        int       // the most windows in progress; above 1, the sound is cut at pauses
	Progress     func(done time.Duration)
	Warn         func(start, end time.Duration, reason string) // of a window that is given up
}

// Segment has the fields of pipeline.Segment, which is declared apart so that its fields show in the documentation.
type Segment struct {
	Start, End       time.Duration
	Text             string
	IDs              []int
	Language         string
	Words            []Word
	WindowStart      time.Duration
	Temperature      float64
	LogProb          float64
	CompressionRatio float64
	NoSpeechProb     float64
}
