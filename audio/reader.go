package audio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/wick/wick/audio/internal/mp3"
)

// The sample rates that files may have, and that [Resample] converts between.
const (
	minSampleRate = 1_000
	maxSampleRate = 768_000
)

// A Reader is the [Stream] of a sound file: the mean of its channels, at the file's own sample rate.
//
// The format is told from the content, not the name:
//   - WAV, with integers of 8 to 32 bits, floats of 32 or 64, µ-law or A-law; plain, extensible, RF64 or big-endian;
//     also as written to a pipe, with a placeholder for its length
//   - FLAC
//   - MP3, at every sample rate from 8 to 48 kHz
//
// Anything else is a [*FormatError].
type Reader struct {
	decoding
	file     *os.File // nil unless Open made the reader
	position int64
	err      error
}

// A decoding is what each format provides once its header has been read.
type decoding struct {
	sampleRate int
	length     int64 // in samples, as the header states it; 0 if it does not
	read       func(samples []float32) (int, error)
}

// Open opens the sound file at path. The caller must close it.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file}
	if err := r.start(file); err != nil {
		file.Close()
		return nil, err
	}
	return r, nil
}

// NewReader reads the header of the sound file in src. It never seeks, and it may read ahead.
func NewReader(src io.Reader) (*Reader, error) {
	r := new(Reader)
	if err := r.start(src); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) start(src io.Reader) (err error) {
	r.decoding, err = decode(bufio.NewReaderSize(src, 1<<15))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends before its sound begins; it may have been cut short")
	}
	if err == nil {
		err = checkSampleRate(r.sampleRate)
	}
	return r.named(err)
}

// decode tells the format from the first bytes, and reads its header.
func decode(in *bufio.Reader) (decoding, error) {
	for tagged := false; ; tagged = true {
		head, err := in.Peek(12)
		if len(head) == 0 && !tagged && errors.Is(err, io.EOF) {
			return decoding{}, errors.New("the file is empty")
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return decoding{}, err
		}
		switch {
		case isWAV(head):
			return decodeWAV(in)
		case bytes.HasPrefix(head, []byte("fLaC")):
			return decodeFLAC(in)
		case mp3.TagBytes(head) == 0:
			return decodeMP3(in)
		}
		if _, err := in.Discard(mp3.TagBytes(head)); err != nil {
			return decoding{}, err
		}
	}
}

// decodeMP3 is the last resort, because MP3 has no signature and other formats may hold MP3 frames.
func decodeMP3(in *bufio.Reader) (decoding, error) {
	head, err := in.Peek(in.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return decoding{}, err
	}
	if name := formatName(head); name != "" || !mp3.Detect(head) {
		return decoding{}, &FormatError{Format: name}
	}
	d, err := mp3.NewDecoder(in)
	if err != nil {
		return decoding{}, err
	}
	return decoding{d.SampleRate, d.Length, d.Read}, nil
}

func checkSampleRate(rate int) error {
	if rate < minSampleRate || rate > maxSampleRate {
		return fmt.Errorf("a sample rate of %d Hz is outside the supported %d to %d Hz", rate, minSampleRate, maxSampleRate)
	}
	return nil
}

// named puts the file's name, if there is one, in an error that lacks it.
func (r *Reader) named(err error) error {
	if _, hasName := errors.AsType[*os.PathError](err); err == nil || hasName || r.file == nil {
		return err
	}
	if format, ok := errors.AsType[*FormatError](err); ok {
		format.path = r.file.Name()
	}
	return fmt.Errorf("%s: %w", r.file.Name(), err)
}

// SampleRate returns the file's number of samples in a second.
func (r *Reader) SampleRate() int { return r.sampleRate }

// Duration returns the length that the header states, or 0 if it states none. Nothing has checked it, so it suits a
// progress bar but not an allocation.
func (r *Reader) Duration() time.Duration {
	seconds := float64(r.length) / float64(r.sampleRate)
	return time.Duration(math.Round(min(seconds, math.MaxInt32) * float64(time.Second)))
}

// Truncated reports whether reading reached the end of the file before the length that its header states. That is not
// an error, since an interrupted recording is still worth hearing.
func (r *Reader) Truncated() bool { return errors.Is(r.err, io.EOF) && r.position < r.length }

// Read implements [Stream].
func (r *Reader) Read(samples []float32) (int, error) {
	if r.err != nil || len(samples) == 0 {
		return 0, r.err
	}
	n, err := r.read(samples)
	r.position += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.named(fmt.Errorf("after %.1f s of sound: %w", float64(r.position)/float64(r.sampleRate), err))
	}
	r.err = err
	return n, err
}

// Close closes the file if [Open] opened it, and otherwise does nothing.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
