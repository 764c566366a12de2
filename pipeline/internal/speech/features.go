package speech

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/models"
)

// How every Whisper model hears.
const (
	SampleRate = 16000
	Hop        = 160

	usualFFTSize     = 400
	timestampSamples = 2 * Hop // from one timestamp token to the next
)

// Features are the settings of a checkpoint's preprocessor_config.json. Each may be left out.
type Features struct {
	SampleRate  int     `json:"sampling_rate"`
	Hop         int     `json:"hop_length"`
	FFTSize     int     `json:"n_fft"`
	Bins        int     `json:"feature_size"`
	Seconds     float64 `json:"chunk_length"`
	Padding     float32 `json:"padding_value"`
	PaddingSide string  `json:"padding_side"`
	Dither      float64 `json:"dither"` // the deviation of the noise that is added
}

// Check refuses the settings with which timestamps would not count steps of 20 ms from the start of the sound.
func (f Features) Check() error {
	switch {
	case cmp.Or(f.SampleRate, SampleRate) != SampleRate:
		return fmt.Errorf("sampling_rate %d is not supported, only %d", f.SampleRate, SampleRate)
	case cmp.Or(f.Hop, Hop) != Hop:
		return fmt.Errorf("hop_length %d is not supported, only %d", f.Hop, Hop)
	case cmp.Or(f.PaddingSide, "right") != "right":
		return fmt.Errorf("padding_side %.40q is not supported, only right", f.PaddingSide)
	}
	return nil
}

func (f Features) newLogMel(info models.SpeechInfo) (*audio.LogMel, error) {
	seconds := float64(info.Frames*Hop) / SampleRate
	switch {
	case cmp.Or(f.Bins, info.MelBins) != info.MelBins:
		return nil, fmt.Errorf("feature_size is %d, but the model takes %d mel bins", f.Bins, info.MelBins)
	case cmp.Or(f.Seconds, seconds) != seconds:
		return nil, fmt.Errorf("chunk_length is %v, but the model hears %v s at a time", f.Seconds, seconds)
	}
	window := cmp.Or(f.FFTSize, usualFFTSize)
	mel, err := audio.NewLogMel(audio.LogMelConfig{SampleRate: SampleRate, Window: window, Hop: Hop, Bins: info.MelBins})
	if err != nil {
		return nil, fmt.Errorf("n_fft %d: %w", window, err)
	}
	return mel, nil
}

// extract returns the features of a window, whose samples past the first held it overwrites with padding.
func (r *Recognizer) extract(samples []float32, held int) []float32 {
	for i := held; i < len(samples); i++ {
		samples[i] = r.Features.Padding
	}
	if r.Features.Dither != 0 {
		samples = slices.Clone(samples)
		random := rand.New(rand.NewPCG(0, 0)) // fixed, so that a recording always gives the same transcript
		for i := range samples {
			samples[i] += float32(r.Features.Dither * random.NormFloat64())
		}
	}
	return r.mel.Compute(samples)
}
