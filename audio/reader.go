package audio

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"
)

// The sample rates that files may have, and that [Resample] converts between.
const (
	minSampleRate = 1_000
	maxSampleRate = 768_000
)

// A Reader is the [Stream] of a sound file: the mean of its channels, at the file's own sample rate. Where the channels
// would cancel, as when one of two is wired backwards, it inverts those that oppose the first.
//
// The format is told from the content, not the name:
//   - WAV, with integers of 8 to 32 bits, floats of 32 or 64, µ-law or A-law; plain, extensible, RF64 or big-endian;
//     also as written to a pipe, with a placeholder for its length
//   - FLAC
//   - MP3, at every sample rate from 8 to 48 kHz
//   - Opus, and AAC-LC if package audio/aac is imported, in one or two channels: the first sound track of an Ogg, WebM,
//     Matroska, MP4, M4A or QuickTime file, and ADTS
//
// Anything else is a [*FormatError]. Files that were joined end to end are read in turn, if they have one sample rate.
type Reader struct {
	parts    parts
	mix      downmix
	file     *os.File // nil unless Open made the reader
	position int64
	err      error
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

// NewReader reads the header of the sound file in src. It never moves src back, and it may read ahead. An MP4 file
// whose index is at its end is read by ReadAt or, if src has none, copied to a temporary file until [Reader.Close].
func NewReader(src io.Reader) (*Reader, error) {
	r := new(Reader)
	if err := r.start(src); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) start(src io.Reader) error {
	in := newSource(src)
	first, err := in.decode(true)
	if isCutShort(err) {
		err = errors.New("the file ends before its sound begins; it may have been cut short")
	}
	if err == nil {
		err = checkSampleRate(first.sampleRate)
	}
	r.parts = parts{in: in, sampleRate: first.sampleRate, length: first.length, current: first}
	r.mix = downmix{next: r.parts.next, sampleRate: first.sampleRate}
	if err != nil {
		_ = in.close()
	}
	return r.named(err)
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
func (r *Reader) SampleRate() int { return r.parts.sampleRate }

// Duration returns the length that the header states, or 0 if it states none. Nothing has checked it, so it suits a
// progress bar but not an allocation. It grows when reading reaches a file that was joined on.
func (r *Reader) Duration() time.Duration {
	seconds := float64(r.parts.length) / float64(r.parts.sampleRate)
	return time.Duration(math.Round(min(seconds, math.MaxInt32) * float64(time.Second)))
}

// Truncated reports whether reading reached the end of the file before the length that its header states, or in the
// middle of a packet. That is not an error, since an interrupted recording is still worth hearing.
func (r *Reader) Truncated() bool { return errors.Is(r.err, io.EOF) && r.parts.truncated }

// Read implements [Stream].
func (r *Reader) Read(samples []float32) (int, error) {
	if r.err != nil || len(samples) == 0 {
		return 0, r.err
	}
	n, err := r.mix.read(samples)
	r.position += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.named(fmt.Errorf("after %.1f s of sound: %w", float64(r.position)/float64(r.parts.sampleRate), err))
	}
	r.err = err
	return n, err
}

// Close closes the file if [Open] opened it, and removes any temporary one.
func (r *Reader) Close() error {
	err := r.parts.in.close()
	if r.file != nil {
		err = errors.Join(err, r.file.Close())
	}
	return err
}
