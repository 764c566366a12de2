// Package speech transcribes sound of any length with a Whisper model.
//
// The model hears one window at a time, 30 s in published checkpoints, and writes segments of text between
// timestamps. The next window starts where the last whole segment ended, so that no word is cut in two.
package speech

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// How every Whisper model hears.
const (
	SampleRate = 16000
	FFTSize    = 400
	Hop        = 160

	timestampSamples = 2 * Hop // from one timestamp token to the next
)

// Config holds what a [Recognizer] is made of.
type Config struct {
	Model     models.SpeechModel
	Tokenizer *tokenizer.Tokenizer
	Rules     Rules
	Device    *device.Device
	KVDType   tensor.DType
	Parallel  int // the most windows computed at once
}

// A Recognizer is safe for concurrent use.
type Recognizer struct {
	Config
	*vocabulary
	info  models.SpeechInfo
	mel   *audio.LogMel
	slots *semaphore.Weighted // held while a window is computed, never while waiting for the caller
}

// New checks that the model and its tokenizer follow Whisper's conventions.
func New(c Config) (r *Recognizer, err error) {
	r = &Recognizer{Config: c, info: c.Model.Info(), slots: semaphore.NewWeighted(int64(c.Parallel))}
	if r.info.Frames < 2 || r.info.ContextLength < 8 {
		return nil, fmt.Errorf("the model's window or context is too short: %+v", r.info)
	}
	if r.vocabulary, err = newVocabulary(c.Tokenizer, r.info.VocabSize, c.Rules); err != nil {
		return nil, err
	}
	r.mel, err = audio.NewLogMel(audio.LogMelConfig{SampleRate: SampleRate, Window: FFTSize, Hop: Hop, Bins: r.info.MelBins})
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
	Prompt       []int
	Temperatures []float64 // at least one
	Progress     func(done time.Duration)
}

// Segment converts to pipeline.Segment, which is declared apart so that its fields show in the documentation.
type Segment struct {
	Start, End       time.Duration
	Text             string
	IDs              []int
	Language         string
	Temperature      float64
	LogProb          float64
	CompressionRatio float64
	NoSpeechProb     float64
}

// Transcribe passes each segment of sound, which must be at SampleRate, to yield until that returns false.
func (r *Recognizer) Transcribe(ctx context.Context, sound audio.Stream, request Request, yield func(Segment) bool) error {
	size := r.info.Frames * Hop
	samples := make([]float32, size+1) // one more tells whether the window is the last
	var offset int64                   // of the window in the recording
	for held, ended := 0, false; ; {
		if !ended {
			n, err := audio.Fill(sound, samples[held:])
			if held, ended = held+n, errors.Is(err, io.EOF); err != nil && !ended {
				return err
			}
		}
		if held == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		clear(samples[held:])
		segments, done, err := r.hear(ctx, samples[:size], min(held, size), ended && held <= size, &request)
		if err != nil {
			return err
		}
		for _, s := range segments {
			s.Start, s.End = s.Start+duration(offset), s.End+duration(offset)
			request.Language = s.Language // not before the first words, since music and noise have none
			if !yield(s) {
				return nil
			}
		}
		held, offset = copy(samples, samples[done:held]), offset+int64(done)
		if request.Progress != nil {
			request.Progress(duration(offset))
		}
	}
}

// hear returns the segments in a window whose first held samples are sound, and how many samples are done with.
func (r *Recognizer) hear(ctx context.Context, samples []float32, held int, last bool, request *Request) (segments []Segment, done int, err error) {
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return nil, 0, err
	}
	defer r.slots.Release(1)

	features := r.mel.Compute(samples)
	switch steady := r.steadyUntil(features, 0, held); {
	case last && steady == held, !slices.ContainsFunc(samples, func(v float32) bool { return v != 0 }):
		return nil, held, nil
	case steady >= longPause:
		return nil, steady - leadIn, nil
	}

	a, err := r.listen(ctx, features, request)
	if err != nil || a.isSilence() {
		return nil, held, err
	}
	spans, done := r.split(a.tokens, features, held, last)
	for _, s := range spans {
		if text := r.text(s.tokens); strings.TrimSpace(text) != "" {
			segments = append(segments, Segment{
				Start: duration(int64(s.start)), End: duration(int64(s.end)), Text: text, IDs: s.tokens, Language: a.language,
				Temperature: a.temperature, LogProb: a.logProb, CompressionRatio: a.compression, NoSpeechProb: a.noSpeech,
			})
		}
	}
	return segments, done, nil
}

func duration(samples int64) time.Duration {
	return time.Duration(samples) * (time.Second / SampleRate)
}
