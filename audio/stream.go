// Package audio turns sound files into what speech models take: one channel of samples at a chosen rate, and log-mel
// features. It reads WAV, FLAC, MP3, AAC-LC and Opus, and writes WAV.
//
// Everything works on a [Stream], piece by piece, so that a recording of any length needs the same memory and may come
// from a pipe or an upload. Get one from [Open], [NewReader] or [FromSamples]. Package pipeline takes a stream at any
// rate; to feed a model yourself, use [Resample] and [LogMel].
package audio

import (
	"errors"
	"io"
	"slices"
)

// A Stream is one channel of sound, with full scale at ±1.
type Stream interface {
	// SampleRate returns the number of samples in a second.
	SampleRate() int
	// Read fills the start of samples and returns how many it wrote, under the same rules as [io.Reader].
	Read(samples []float32) (int, error)
}

// FromSamples returns a stream that reads from samples, without copying them first.
func FromSamples(samples []float32, sampleRate int) Stream {
	return &sliceStream{samples, sampleRate}
}

type sliceStream struct {
	rest []float32
	rate int
}

func (s *sliceStream) SampleRate() int { return s.rate }

func (s *sliceStream) Read(samples []float32) (int, error) {
	if len(s.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(samples, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

// Fill reads until samples is full, and returns how many it read. If the stream ends first, the error is [io.EOF].
func Fill(s Stream, samples []float32) (n int, err error) {
	for n < len(samples) && err == nil {
		var more int
		more, err = s.Read(samples[n:])
		n += more
	}
	return n, err
}

// ReadAll returns the rest of the stream. Reaching its end is not an error.
func ReadAll(s Stream) ([]float32, error) {
	var all []float32
	for {
		all = slices.Grow(all, 4096)
		n, err := s.Read(all[len(all):cap(all)])
		all = all[:len(all)+n]
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return all, err
		}
	}
}
