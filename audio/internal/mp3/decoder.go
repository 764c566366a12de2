// Package mp3 decodes MPEG-1, MPEG-2 and MPEG-2.5 Layer III to one channel.
//
// Speech is mostly stored at the low sample rates of MPEG-2 and 2.5, which github.com/hajimehoshi/go-mp3 refuses (8 to
// 12 kHz) or misreads (22.05 kHz); hence a decoder of our own.
package mp3

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

const (
	decoderDelay   = 529 // samples by which the filter banks lag
	reservoirBytes = 511 // how far back a frame's data may start
)

// A Decoder reads the mean of an MP3 stream's channels. It skips tags and damage between frames.
type Decoder struct {
	SampleRate int
	Length     int64 // in samples; 0 if the stream does not say

	in     *bufio.Reader
	synced bool // the last frame ended where the input now stands

	// Samples before start, and from end up to total, are the encoder's padding. Any after total belong to a second
	// file that was joined to the first.
	position, start, end, total int64

	reservoir []byte
	channels  [2]channel
	bank      filterBank
	decoded   [2 * lines]float32
	pending   []float32
}

// NewDecoder finds the first frame of r.
func NewDecoder(r io.Reader) (*Decoder, error) {
	d := &Decoder{in: bufio.NewReaderSize(r, 4*chainBytes)}
	h, frame, err := d.peekFrame()
	if err != nil {
		return nil, err
	}
	d.SampleRate = h.sampleRate
	if tag, ok := parseEncoderTag(h, frame); ok {
		d.total = int64(tag.frames) * int64(h.granules()*lines)
		d.end = d.total
		if tag.gapless {
			d.start = int64(tag.delay + decoderDelay)
			d.end -= int64(max(tag.padding-decoderDelay, 0))
		}
		d.Length = max(d.end-d.start, 0)
	}
	return d, nil
}

// Read fills samples from one frame, and returns io.EOF after the last whole frame.
func (d *Decoder) Read(samples []float32) (int, error) {
	for len(d.pending) == 0 {
		h, frame, err := d.peekFrame()
		if err != nil {
			return 0, err
		}
		if h.sampleRate != d.SampleRate {
			return 0, fmt.Errorf("the sample rate changes from %d to %d Hz", d.SampleRate, h.sampleRate)
		}
		if _, isTag := parseEncoderTag(h, frame); !isTag {
			d.pending = d.trim(d.decodeFrame(h, frame))
		}
		if _, err := d.in.Discard(h.size); err != nil {
			return 0, err
		}
	}
	n := copy(samples, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}

// trim drops the encoder's padding from the next samples of the stream.
func (d *Decoder) trim(samples []float32) []float32 {
	first, count := d.position, int64(len(samples))
	d.position += count
	to := count
	if first < d.total {
		to = min(max(d.end-first, 0), count)
	}
	return samples[min(max(d.start-first, 0), to):to]
}

// peekFrame skips to the next frame and returns it without consuming it.
func (d *Decoder) peekFrame() (header, []byte, error) {
	for {
		b, err := d.in.Peek(chainBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return header{}, nil, err
		}
		if len(b) < headerBytes {
			return header{}, nil, io.EOF
		}
		if h, ok := parseHeader(b); ok && h.size <= len(b) && (d.synced && h.sampleRate == d.SampleRate || startsChain(b)) {
			d.synced = true
			return h, b[:h.size], nil
		}
		d.synced = false
		if _, err := d.in.Discard(max(TagBytes(b), 1)); err != nil {
			return header{}, nil, err
		}
	}
}

// TagBytes returns the size of the ID3v2 tag that b starts with, or 0 if there is none.
func TagBytes(b []byte) int {
	if len(b) < 10 || string(b[:3]) != "ID3" || b[3] > 4 || b[6]|b[7]|b[8]|b[9] > 0x7f {
		return 0
	}
	footer := 10 * int(b[5]>>4&1)
	return 10 + footer + (int(b[6])<<21 | int(b[7])<<14 | int(b[8])<<7 | int(b[9]))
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
		// The filter bank is linear, so the channels can be mixed before it, and it runs once.
		var mix subbandSamples
		for c := range granules {
			d.channels[c].addTo(&mix, &granules[c], 1/float32(h.channels))
		}
		d.bank.synthesize(d.decoded[i*lines:], &mix)
	}
	return d.decoded[:h.granules()*lines]
}
