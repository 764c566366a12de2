package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
)

// Codec turns sound into codes and back with a neural audio codec, whole or as the sound arrives.
type Codec struct {
	*resources
	model    models.Codec
	info     models.CodecInfo
	features codecFeatures
}

// OpenCodec opens an audio codec by its hub name, folder or file, downloading what it needs.
func OpenCodec(ctx context.Context, name string, opts ...Option) (*Codec, error) {
	return open(ctx, name, opts, func(r *resources) (*Codec, error) {
		var features codecFeatures
		model, err := audioCodecs.load(ctx, r, func(ctx context.Context) (err error) {
			features, err = r.codecFeatures(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
		if err := features.suit(model.Info()); err != nil {
			return nil, fmt.Errorf("%s: %w", r.checkpoint.Name(), err)
		}
		return newCodec(model, features, r)
	})
}

// NewCodec returns a codec for a model of your own, whose weights are on dev.
func NewCodec(model models.Codec, dev *device.Device, opts ...Option) (*Codec, error) {
	r, err := own(dev, opts)
	if err != nil {
		return nil, err
	}
	if model == nil {
		return nil, invalid("a codec needs a model")
	}
	return newCodec(model, codecFeatures{}, r)
}

func newCodec(model models.Codec, features codecFeatures, r *resources) (*Codec, error) {
	info := model.Info()
	if min(info.SampleRate, info.FrameSize, info.Codebooks, info.CodebookSize) < 1 {
		return nil, fmt.Errorf("the model's sizes must be positive: %+v", info)
	}
	return &Codec{resources: r, model: model, info: info, features: features}, nil
}

// Info describes the model.
func (c *Codec) Info() models.CodecInfo { return c.info }

// A CodecOption changes how sound is encoded.
type CodecOption func(*codecRequest)

type codecRequest struct{ codebooks int }

// Codebooks encodes with only the first n codebooks, for a lower bit rate. The default is all of them.
func Codebooks(n int) CodecOption { return func(r *codecRequest) { r.codebooks = n } }

// Encode returns the codes of a whole sound, which it resamples to the model's rate. The last frame is padded.
// Only the codes grow with the length of the sound.
func (c *Codec) Encode(ctx context.Context, sound audio.Stream, opts ...CodecOption) (Codes, error) {
	e, err := c.NewEncoder(opts...)
	if err != nil {
		return nil, err
	}
	defer e.Reset()
	if sound == nil {
		return nil, invalid("the sound is nil")
	}
	if sound, err = audio.Resample(callersSound{sound}, c.info.SampleRate); err != nil {
		return nil, invalid("%w", err)
	}
	sound = c.features.pad(sound)
	all := make(Codes, e.codebooks)
	samples := make([]float32, passFrames*c.info.FrameSize)
	for last := false; !last; {
		n, err := audio.Fill(sound, samples)
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return nil, err
		}
		codes, err := e.encode(ctx, samples[:n], last)
		if err != nil {
			return nil, err
		}
		all.extend(codes)
	}
	return all, nil
}

// Decode returns the whole sound of the codes, at the model's sample rate. To keep memory flat on a long sound,
// pass the codes to a [CodecDecoder] in pieces.
func (c *Codec) Decode(ctx context.Context, codes Codes) ([]float32, error) {
	d := c.NewDecoder()
	defer d.Reset()
	return d.Decode(ctx, codes)
}

// Check returns the error that decoding the codes would, so that long work need not start in vain.
func (c *Codec) Check(codes Codes) error {
	if len(codes) < 1 || len(codes) > c.info.Codebooks {
		return invalid("the codes have %d rows, and the model takes 1 to %d: one for each codebook", len(codes), c.info.Codebooks)
	}
	for i, row := range codes {
		for frame, code := range row {
			if code < 0 || code >= c.info.CodebookSize {
				return invalid("code %d (codebook %d, frame %d) is outside the model's 0 to %d", code, i, frame, c.info.CodebookSize-1)
			}
		}
	}
	return codes.checkRows()
}
