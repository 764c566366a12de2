package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/models"
)

// codecFeatures are the settings of a codec's preprocessor_config.json. Each may be left out.
type codecFeatures struct {
	SampleRate  int      `json:"sampling_rate"`
	Channels    int      `json:"feature_size"`
	Seconds     float64  `json:"chunk_length_s"` // with Overlap, it pads a sound to whole chunks
	Overlap     *float64 `json:"overlap"`
	Padding     float32  `json:"padding_value"`
	PaddingSide string   `json:"padding_side"`
}

const maxChunkSeconds = 3600

func (r *resources) codecFeatures(ctx context.Context) (f codecFeatures, err error) {
	file, err := r.readFeatureSettings(ctx, &f)
	return f, cmp.Or(err, r.inFile(file, f.check()))
}

func (f codecFeatures) pads() bool { return f.Seconds != 0 && f.Overlap != nil }

func (f codecFeatures) check() error {
	switch {
	case cmp.Or(f.Channels, 1) != 1:
		return fmt.Errorf("feature_size %d is not supported, only one channel", f.Channels)
	case !f.pads():
		return nil
	case f.Seconds < 0 || f.Seconds > maxChunkSeconds || *f.Overlap < 0 || *f.Overlap > 1:
		return fmt.Errorf("chunk_length_s must be from 0 to %d, and overlap from 0 to 1", maxChunkSeconds)
	case cmp.Or(f.PaddingSide, "right") != "right":
		return fmt.Errorf("padding_side %.40q is not supported, since sound is encoded as it arrives", f.PaddingSide)
	}
	return nil
}

func (f codecFeatures) suit(info models.CodecInfo) error {
	if cmp.Or(f.SampleRate, info.SampleRate) != info.SampleRate {
		return fmt.Errorf("the feature extractor's sampling_rate is %d, but the model's is %d", f.SampleRate, info.SampleRate)
	}
	return nil
}

// pad returns a sound that goes on to the end of the last chunk that starts in it.
func (f codecFeatures) pad(sound audio.Stream) audio.Stream {
	if !f.pads() {
		return sound
	}
	chunk := int(f.Seconds * float64(sound.SampleRate()))
	return &paddedSound{Stream: sound, chunk: chunk, stride: max(int((1-*f.Overlap)*float64(chunk)), 1), value: f.Padding}
}

type paddedSound struct {
	audio.Stream
	chunk, stride int
	value         float32

	length, padding int
	ended           bool
}

func (p *paddedSound) Read(samples []float32) (int, error) {
	if !p.ended {
		n, err := p.Stream.Read(samples)
		p.length += n
		if p.ended = errors.Is(err, io.EOF); !p.ended || p.length == 0 {
			return n, err
		}
		p.padding = (p.length-1)/p.stride*p.stride + p.chunk - p.length
		return n, nil
	}
	if p.padding <= 0 {
		return 0, io.EOF
	}
	n := min(len(samples), p.padding)
	for i := range n {
		samples[i] = p.value
	}
	p.padding -= n
	return n, nil
}
