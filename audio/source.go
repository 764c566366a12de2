package audio

import (
	"bufio"
	"errors"
	"io"
	"math"
	"os"

	"github.com/wick/wick/audio/internal/container"
)

// A source is where a Reader's bytes come from.
type source struct {
	*bufio.Reader
	whole io.ReaderAt // the same bytes at any offset, if the source allows that
	spool *os.File    // holds a pipe's MP4 file whose index comes last
}

func newSource(src io.Reader) *source {
	s := &source{Reader: bufio.NewReaderSize(src, 1<<15)}
	if file, ok := src.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		if start, err := file.Seek(0, io.SeekCurrent); err == nil {
			s.whole = io.NewSectionReader(file, start, math.MaxInt64-start)
		}
	}
	return s
}

// decodeMP4 ends the input: the file's own index says where everything is.
func (s *source) decodeMP4(atStart bool) (decoding, error) {
	in, whole := s.Reader, s.whole
	if s.Reader = bufio.NewReader(io.MultiReader()); !atStart {
		whole = nil
	}
	track, err := container.OpenMP4(in, whole, s.keep)
	return decodeTrack("MP4", track, err)
}

func (s *source) keep(rest io.Reader) (_ io.ReaderAt, err error) {
	if s.spool, err = os.CreateTemp("", "wick-*.mp4"); err != nil {
		return nil, err
	}
	_ = os.Remove(s.spool.Name()) // Except on Windows, it then goes even if the program is killed.
	_, err = io.Copy(s.spool, rest)
	return s.spool, err
}

func (s *source) close() error {
	if s == nil || s.spool == nil {
		return nil
	}
	err := s.spool.Close()
	if removed := os.Remove(s.spool.Name()); !errors.Is(removed, os.ErrNotExist) {
		err = errors.Join(err, removed)
	}
	s.spool = nil
	return err
}
