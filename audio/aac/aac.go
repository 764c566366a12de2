// Package aac lets package audio decode AAC-LC, the sound of most M4A and MP4 files. Import it for that effect:
//
//	import _ "github.com/wick/wick/audio/aac"
//
// It stands apart because its decoder, github.com/tphakala/go-aac, is under the LGPL, version 2.1 or later, whose terms
// then apply to a program that you distribute.
package aac

import (
	"encoding/binary"
	"errors"

	"github.com/tphakala/go-aac/pcm"

	"github.com/wick/wick/audio/internal/container"
)

func init() { container.NewAACDecoder = newDecoder }

func newDecoder(config []byte) (_ container.Decoder, err error) {
	frames := pcm.NewADTSDecoder()
	if config != nil {
		if frames, err = pcm.NewRawDecoder(config); err != nil {
			return nil, named(err)
		}
	}
	var raw []byte
	return func(samples []float32, packet []byte) (_ []float32, channels, sampleRate int, err error) {
		raw, _, err = frames.DecodeFrame(raw[:0], packet)
		for i := 0; i+1 < len(raw); i += 2 {
			samples = append(samples, float32(int16(binary.LittleEndian.Uint16(raw[i:])))/32768)
		}
		return samples, frames.Channels(), frames.SampleRate(), named(err)
	}, nil
}

func named(err error) error {
	switch {
	case errors.Is(err, pcm.ErrUnsupportedSBR):
		return container.Unsupported("HE-AAC")
	case errors.Is(err, pcm.ErrUnsupported):
		return container.Unsupported("AAC other than AAC-LC in one or two channels")
	}
	return err
}
