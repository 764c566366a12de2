// Package ctc transcribes sound of any length with a model that scores a symbol for each frame, such as wav2vec2.
//
// The text is the likeliest symbol of each frame, without repeats and blanks. A long recording is heard in chunks that
// overlap, and each hands over to the next between two words, well within both.
package ctc

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/tensor"
)

// Features are the settings of a checkpoint's preprocessor_config.json.
type Features struct {
	SampleRate int  `json:"sampling_rate"`
	Channels   int  `json:"feature_size"`
	Normalize  bool `json:"do_normalize"`
}

// DefaultFeatures returns the values of the settings that are left out.
func DefaultFeatures() Features { return Features{SampleRate: 16000, Channels: 1, Normalize: true} }

// Check refuses the settings that cannot be obeyed.
func (f Features) Check() error {
	switch {
	case f.SampleRate < 8000 || f.SampleRate > 48000:
		return fmt.Errorf("sampling_rate %d is not supported, only 8000 to 48000", f.SampleRate)
	case f.Channels != 1:
		return fmt.Errorf("feature_size %d is not supported, only 1", f.Channels)
	}
	return nil
}

// Config holds what a [Recognizer] is made of.
type Config struct {
	Model    models.CTCModel
	Alphabet *Alphabet
	Features Features
	Device   *device.Device
	Life     *life.Life
}

// A Recognizer is safe for concurrent use.
type Recognizer struct {
	Config
	info models.CTCInfo
	turn *semaphore.Weighted // One chunk keeps the device busy, and more would only take more memory.
}

// New checks the model's sizes.
func New(c Config) (*Recognizer, error) {
	info := c.Model.Info()
	if min(info.VocabSize, info.Hop, info.Span) < 1 || max(info.Hop, info.Span) > c.Features.SampleRate/4 {
		return nil, fmt.Errorf("the model's sizes must be positive, and its frames at most 0.25 s long: %+v", info)
	}
	return &Recognizer{c, info, semaphore.NewWeighted(1)}, nil
}

// A frame is the likeliest symbol for a moment of sound.
type frame struct {
	id   int
	prob float64
}

// score returns the frames of a chunk.
func (r *Recognizer) score(ctx context.Context, samples []float32) ([]frame, error) {
	if len(samples) < r.info.Span {
		return nil, nil
	}
	if r.Features.Normalize {
		samples = normalized(samples)
	}
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.turn.Release(1)
	var ids []int
	var probs []float64
	err := r.Life.Run(func() error {
		tensor.Within(r.Device, func(scope tensor.Place) {
			logits := r.Model.Forward(tensor.FromSlice(scope, samples)).Reshape(-1, r.info.VocabSize)
			ids, probs = tensor.ToSlice[int](logits.ArgMax(-1)), tensor.ToSlice[float64](logits.Softmax(-1).Max(-1))
		})
		return nil
	})
	frames := make([]frame, len(probs))
	for i, prob := range probs {
		if frames[i] = (frame{ids[i], prob}); math.IsNaN(prob) {
			return nil, sample.ErrNotFinite
		}
	}
	return frames, err
}

// normalized returns samples with mean 0 and variance 1.
func normalized(samples []float32) []float32 {
	var sum, squares float64
	for _, v := range samples {
		sum, squares = sum+float64(v), squares+float64(v)*float64(v)
	}
	mean := sum / float64(len(samples))
	scale := 1 / math.Sqrt(max(squares/float64(len(samples))-mean*mean, 0)+1e-7)
	scaled := make([]float32, len(samples))
	for i, v := range samples {
		scaled[i] = float32((float64(v) - mean) * scale)
	}
	return scaled
}

// framesIn returns how many whole frames a time holds.
func (r *Recognizer) framesIn(d time.Duration) int {
	return int(d.Seconds()*float64(r.Features.SampleRate)) / r.info.Hop
}
