package audio

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/wick/wick/audio/internal/container"
	"github.com/wick/wick/audio/internal/mp3"
)

// A block is a run of decoded sound. It is valid until its decoder is next called.
type block struct {
	samples              []float32 // with the channels interleaved
	channels, sampleRate int
}

// A decoding is what each format provides once its header has been read.
type decoding struct {
	sampleRate int
	length     int64 // in samples, as the header states it; 0 if it does not
	// next returns [io.EOF] with the input at its end, or at the start of another file.
	next func() (block, error)
}

// decode tells the format from the first bytes, and reads its header.
func (s *source) decode(atStart bool) (decoding, error) {
	in := s.Reader
	for tagged := false; ; tagged = true {
		head, err := peek(in, 32)
		switch {
		case err != nil:
			return decoding{}, err
		case len(head) == 0 && !tagged:
			return decoding{}, errors.New("the file is empty")
		case isWAV(head):
			return decodeWAV(in)
		case isFLAC(head):
			return decodeFLAC(in)
		case container.IsMP4(head):
			return s.decodeMP4(atStart && !tagged)
		case container.IsOgg(head):
			track, err := container.OpenOgg(in)
			return decodeTrack("Ogg", track, err)
		case container.IsMatroska(head):
			track, err := container.OpenMatroska(in)
			return decodeTrack("WebM or Matroska", track, err)
		case container.IsADTS(head):
			return decodeTrack("ADTS", container.OpenADTS(in, func() error { return skipGap(in, container.IsADTS) }), nil)
		case tagBytes(head) == 0:
			return decodeMP3(in)
		}
		if err := skip(in, tagBytes(head)); err != nil {
			return decoding{}, err
		}
	}
}

// decodeMP3 is the last resort, because MP3 has no signature and other formats may hold MP3 frames.
func decodeMP3(in *bufio.Reader) (decoding, error) {
	head, err := peek(in, mp3.ChainBytes)
	if err == nil && !mp3.StartsChain(head) {
		head, err = peek(in, in.Size())
	}
	if err != nil {
		return decoding{}, err
	}
	if name := formatName(head); name != "" || !mp3.Detect(head) {
		return decoding{}, &FormatError{Format: name}
	}
	d, err := mp3.NewDecoder(in, func() error { return skipGap(in, mp3.StartsChain) })
	if err != nil {
		return decoding{}, err
	}
	return decoding{d.SampleRate, d.Length, func() (block, error) {
		frame, err := d.Next()
		return block{frame.Samples, frame.Channels, frame.SampleRate}, err
	}}, nil
}

func isCutShort(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// convertParts is the way out for a file whose parts cannot be read as one.
const convertParts = "convert the parts to one format before joining them"

// parts decodes one file, or several that were joined end to end.
type parts struct {
	in         *source
	sampleRate int
	length     int64 // that the headers so far state
	truncated  bool  // a part has ended before its length

	current decoding
	decoded int64 // of the current part
}

func (p *parts) next() (block, error) {
	for {
		b, err := p.current.next()
		switch {
		case err == nil && b.sampleRate != p.sampleRate:
			return block{}, fmt.Errorf("the sample rate changes from %d to %d Hz; %s", p.sampleRate, b.sampleRate, convertParts)
		case err == nil:
			p.decoded += int64(len(b.samples) / b.channels)
			return b, nil
		case errors.Is(err, errCutShort):
			p.truncated = true
			return block{}, io.EOF
		case !errors.Is(err, io.EOF):
			return block{}, err
		}
		if err := p.advance(); err != nil {
			return block{}, err
		}
	}
}

// advance starts on the part after the current one.
func (p *parts) advance() (err error) {
	p.truncated = p.truncated || p.decoded < p.current.length
	if _, err := p.in.Peek(1); err != nil {
		return err
	}
	switch p.current, err = p.in.decode(false); {
	case isCutShort(err):
		p.truncated = true
		return io.EOF
	case err != nil:
		return fmt.Errorf("another file is joined on: %w", err)
	}
	p.length, p.decoded = p.length+p.current.length, 0
	return nil
}
