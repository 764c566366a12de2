package audio

import (
	"errors"
	"fmt"
	"io"

	"github.com/tphakala/go-flac"
	"github.com/tphakala/go-flac/pcm"
)

func decodeFLAC(in io.Reader) (decoding, error) {
	decoder, err := pcm.NewDecoder(in)
	if err != nil {
		return decoding{}, fmt.Errorf("damaged FLAC header: %w", err)
	}
	info := decoder.Info()
	width := (info.BitDepth + 7) / 8
	frames := &pcmReader{in: decoder, channels: info.Channels, width: width, sample: signedSample(width, info.BitDepth)}
	length := int64(info.TotalSamples)
	if length > 0 { // some programs append a tag, which the decoder would take for a bad frame
		frames.in = io.LimitReader(decoder, length*int64(info.Channels*width))
	}
	return decoding{info.SampleRate, length, func(samples []float32) (int, error) {
		n, err := frames.read(samples)
		// Within the limit, the checksum of the whole is compared only if the file ends early.
		if errors.Is(err, flac.ErrTruncatedStream) || errors.Is(err, flac.ErrMD5Mismatch) && length > 0 {
			err = io.EOF
		}
		return n, err
	}}, nil
}
