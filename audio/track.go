package audio

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/wick/wick/audio/internal/container"
)

// errCutShort ends a part that had more to come, though it may have stated no length.
var errCutShort = fmt.Errorf("the file is cut short: %w", io.EOF)

// A trackDecoder decodes the packets of a container, and drops what an encoder added at each end.
type trackDecoder struct {
	container.Track
	decode  container.Decoder
	samples []float32

	at, end int64 // in samples, counting those to skip
	ahead   *block
}

// decodeTrack decodes the first packet too, which is where some codecs show their format.
func decodeTrack(inside string, track container.Track, err error) (decoding, error) {
	d := &trackDecoder{Track: track, end: math.MaxInt64}
	var first block
	if err == nil {
		err = d.start(inside)
	}
	if err == nil {
		first, err = d.next()
	}
	if name, ok := errors.AsType[container.Unsupported](err); ok {
		return decoding{}, &FormatError{Format: string(name)}
	}
	if err != nil {
		return decoding{}, err
	}
	d.ahead = &first
	// A container may round its length up to a millisecond.
	return decoding{first.sampleRate, inSamples(max(d.Length-time.Millisecond, 0), first.sampleRate), d.next}, nil
}

func (d *trackDecoder) start(inside string) (err error) {
	switch {
	case d.Codec == container.Opus:
		var skip time.Duration
		d.decode, skip, err = newOpusDecoder(d.Config)
		d.Skip = max(d.Skip, skip) // Some writers of WebM state too little.
	case d.Codec == container.AAC && container.NewAACDecoder != nil:
		d.decode, err = container.NewAACDecoder(d.Config)
	case d.Codec == container.AAC:
		err = container.Unsupported("AAC, in a program built without package audio/aac,")
	default:
		err = container.Unsupported(d.Codec + " inside " + inside)
	}
	return err
}

func inSamples(d time.Duration, rate int) int64 {
	return int64(math.Round(d.Seconds() * float64(rate)))
}

func (d *trackDecoder) next() (b block, err error) {
	if d.ahead != nil {
		b, d.ahead = *d.ahead, nil
		return b, nil
	}
	packet, err := d.Next()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return block{}, errCutShort
	} else if err != nil {
		return block{}, err
	}
	if d.samples, b.channels, b.sampleRate, err = d.decode(d.samples[:0], packet.Data); err != nil {
		return block{}, fmt.Errorf("cannot decode %s: %w", d.Codec, err)
	}
	skip, count := inSamples(d.Skip, b.sampleRate), int64(len(d.samples)/b.channels)
	if d.Length > 0 && d.at >= inSamples(d.Skip+d.Length, b.sampleRate) {
		return block{}, io.EOF // The rest has been edited out.
	}
	if packet.IsLimited {
		d.end = d.at + inSamples(packet.Left, b.sampleRate)
	}
	hi := max(min(count-inSamples(packet.Padding, b.sampleRate), d.end-d.at), 0)
	lo := min(max(skip-d.at, 0), hi)
	d.at += count
	b.samples = d.samples[lo*int64(b.channels) : hi*int64(b.channels)]
	return b, nil
}
