// Package mp3 decodes MPEG-1, MPEG-2 and MPEG-2.5 Layer III.
//
// Speech is mostly stored at the low sample rates of MPEG-2 and 2.5, which github.com/hajimehoshi/go-mp3 refuses (8 to
// 12 kHz) or misreads (22.05 kHz); hence a decoder of our own.
package mp3

import (
	"bufio"
	"errors"
	"io"
)

const (
	decoderDelay   = 529 // samples by which the filter banks lag
	reservoirBytes = 511 // how far back a frame's data may start
)

// A Decoder reads the frames of one MP3 file.
type Decoder struct {
	SampleRate int   // of the first frame
	Length     int64 // in samples; 0 if the stream does not say

	in      *bufio.Reader
	skipGap func() error
	synced  bool // the last frame ended where the input now stands
	last    header

	// Samples before start, and from end up to total, are the encoder's padding. Any after total belong to a second
	// file, without an encoder's tag, that was joined to the first.
	position, start, end, total int64

	reservoir []byte
	channels  [2]channel
	banks     [2]filterBank
	decoded   [2 * 2 * lines]float32
}

// A Frame is decoded sound, which is valid until the decoder is next called.
type Frame struct {
	Samples              []float32 // with the channels interleaved
	Channels, SampleRate int
}

// NewDecoder finds the first frame of in, whose buffer must hold [ChainBytes]. Wherever something else than a frame
// comes, it calls skipGap, which must move in to where [StartsChain] holds, or return an error.
func NewDecoder(in *bufio.Reader, skipGap func() error) (*Decoder, error) {
	d := &Decoder{in: in, skipGap: skipGap}
	h, frame, err := d.peekFrame()
	if err != nil {
		return nil, err
	}
	d.SampleRate, d.last = h.sampleRate, h
	if tag, ok := parseEncoderTag(h, frame); ok {
		d.total = int64(tag.frames) * int64(h.granules()*lines)
		d.end = d.total
		if tag.gapless {
			d.start = int64(tag.delay + decoderDelay)
			d.end -= int64(max(tag.padding-decoderDelay, 0))
		}
		d.Length = max(d.end-d.start, 0)
		_, err = in.Discard(h.size)
	}
	return d, err
}

// Next decodes a frame, which has no samples if it is all padding. It returns io.EOF after the last whole frame, and at
// the encoder's tag that opens another file.
func (d *Decoder) Next() (Frame, error) {
	h, frame, err := d.peekFrame()
	if err != nil {
		return Frame{}, err
	}
	if _, isTag := parseEncoderTag(h, frame); isTag {
		return Frame{}, io.EOF
	}
	if h.channels > d.last.channels { // The sound that is fading out belongs to both.
		d.channels[1].overlap, d.banks[1] = d.channels[0].overlap, d.banks[0]
	}
	d.last = h
	samples := d.trim(d.decodeFrame(h, frame), int64(h.channels))
	_, err = d.in.Discard(h.size)
	return Frame{samples, h.channels, h.sampleRate}, err
}

// trim drops the encoder's padding from the next samples of the stream.
func (d *Decoder) trim(samples []float32, channels int64) []float32 {
	first, count := d.position, int64(len(samples))/channels
	d.position += count
	to := count
	if first < d.total {
		to = min(max(d.end-first, 0), count)
	}
	return samples[channels*min(max(d.start-first, 0), to) : channels*to]
}

// peekFrame skips to the next frame and returns it without consuming it.
func (d *Decoder) peekFrame() (header, []byte, error) {
	for {
		b, err := d.in.Peek(headerBytes)
		h, ok := parseHeader(b)
		follows, ahead := ok && d.synced && h.sampleRate == d.last.sampleRate, ChainBytes
		if follows {
			ahead = h.size // Live sound must not wait for the frames after it.
		}
		if err == nil {
			b, err = d.in.Peek(ahead)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return header{}, nil, err
		}
		if d.synced = ok && h.size <= len(b) && (follows || StartsChain(b)); d.synced {
			return h, b[:h.size], nil
		}
		if err := d.skipGap(); err != nil {
			return header{}, nil, err
		}
	}
}

// decodeFrame returns the frame's samples. A frame whose data began before the stream did is silent.
func (d *Decoder) decodeFrame(h header, frame []byte) []float32 {
	body := frame[headerBytes:]
	if h.checksum {
		body = body[2:]
	}
	side := readSideInfo(h, &bitReader{data: body})

	kept := min(len(d.reservoir), reservoirBytes)
	d.reservoir = append(d.reservoir[:0], d.reservoir[len(d.reservoir)-kept:]...)
	d.reservoir = append(d.reservoir, body[min(h.sideInfoBytes(), len(body)):]...)
	bits := &bitReader{data: d.reservoir, at: 8 * (kept - side.reachBack)}

	for i := range h.granules() {
		granules := side.granules[i][:h.channels]
		for c := range granules {
			d.channels[c].readSpectrum(h, &granules[c], bits)
		}
		if h.midSide || h.intensity {
			separate(h, &granules[1], &d.channels[0], &d.channels[1])
		}
		for c := range granules {
			var bands subbandSamples
			d.channels[c].toSubbands(&bands, &granules[c])
			d.banks[c].synthesize(d.decoded[i*lines*h.channels+c:], h.channels, &bands)
		}
	}
	return d.decoded[:h.granules()*lines*h.channels]
}
