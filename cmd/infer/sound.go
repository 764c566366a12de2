package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/audio"
)

// A soundFile is being decoded, by package audio or through ffmpeg.
type soundFile struct {
	*audio.Reader
	stop context.CancelFunc
	copy *os.File // of standard input, for as long as ffmpeg may need it
}

// openSound opens a sound file, or standard input for "-".
func openSound(cmd *cobra.Command, path string) (*soundFile, error) {
	ctx, stop := context.WithCancel(cmd.Context())
	s := &soundFile{stop: stop}
	var err error
	if path == "-" {
		if err = s.openPipe(ctx, cmd.InOrStdin()); err != nil {
			err = fmt.Errorf("standard input: %w", err)
		}
	} else if s.Reader, err = audio.Open(path); isFormatError(err) {
		if s.Reader, err = convert(ctx, path, err); err != nil && !isFormatError(err) {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func isFormatError(err error) bool {
	_, ok := errors.AsType[*audio.FormatError](err)
	return ok
}

// openPipe keeps what it takes to find the format. If that is ffmpeg's to decode, the rest is saved after it.
func (s *soundFile) openPipe(ctx context.Context, in io.Reader) error {
	start := &recorder{Reader: in, sound: s}
	reader, refusal := audio.NewReader(start)
	if s.Reader = reader; !isFormatError(refusal) {
		start.isOff = true
		return refusal
	}
	_, err := io.Copy(io.Discard, start)
	if err == nil {
		err = start.flush()
	}
	if err == nil {
		s.Reader, err = convert(ctx, s.copy.Name(), refusal)
	}
	return err
}

// A recorder copies what is read to its sound's file, which it makes only once there is more than a header.
type recorder struct {
	io.Reader
	sound *soundFile
	held  []byte
	isOff bool
}

func (r *recorder) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.isOff {
		return n, err
	}
	if r.held = append(r.held, p[:n]...); len(r.held) > 1<<20 && err == nil {
		err = r.flush()
	}
	return n, err
}

func (r *recorder) flush() (err error) {
	if r.sound.copy == nil {
		if r.sound.copy, err = os.CreateTemp("", "infer-*"); err != nil {
			return err
		}
	}
	_, err = r.sound.copy.Write(r.held)
	r.held = r.held[:0]
	return err
}

func (s *soundFile) Close() (err error) {
	if s.stop(); s.Reader != nil {
		err = s.Reader.Close()
	}
	if s.copy != nil {
		err = errors.Join(err, s.copy.Close(), os.Remove(s.copy.Name()))
	}
	return err
}

// warnIfTruncated is for a sound that has been read to its end.
func warnIfTruncated(cmd *cobra.Command, s *soundFile) {
	if warning := s.truncation(); warning != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "infer: warning:", warning)
	}
}

func (s *soundFile) truncation() string {
	switch {
	case s.Truncated() && s.Duration() > 0:
		stated := s.Duration().Round(time.Millisecond)
		return fmt.Sprintf("the sound ends before the %v that its header states; it may have been cut short", stated)
	case s.Truncated():
		return "the file ends in the middle of its sound; it may have been cut short"
	}
	return ""
}
