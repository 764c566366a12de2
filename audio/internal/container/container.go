// Package container takes the first sound track out of Ogg, Matroska and MP4 files, a packet at a time.
//
// Its readers work on a pipe, pass over video without holding it, and allocate no more than the file has delivered.
package container

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

// The codecs that have decoders. Any other is named as users know it.
const (
	AAC  = "AAC"
	Opus = "Opus"
)

// A Track is sound that has yet to be decoded.
type Track struct {
	Codec  string
	Config []byte // AAC's AudioSpecificConfig, or Opus's OpusHead

	Skip   time.Duration // at the start, which only primes the decoder; the Config may say more
	Length time.Duration // after that, or 0 if it is not stated

	// Next returns [io.EOF] after the last packet, and [io.ErrUnexpectedEOF] if the file is cut short.
	Next func() (Packet, error)
}

// A Packet is valid until its track's next.
type Packet struct {
	Data    []byte
	Padding time.Duration // at its end
	// If IsLimited, the track has only Left more sound, from the start of this packet.
	IsLimited bool
	Left      time.Duration
}

// A Decoder turns a packet into samples with the channels interleaved, which it appends.
type Decoder func(samples []float32, packet []byte) (_ []float32, channels, sampleRate int, _ error)

// NewAACDecoder is set by package audio/aac. Without a config, the packets are ADTS frames.
var NewAACDecoder func(config []byte) (Decoder, error)

// An Unsupported names a sound format, or a feature of one, that is not decoded.
type Unsupported string

func (u Unsupported) Error() string { return string(u) + " is not supported" }

var errNoSound = errors.New("the file has no sound track")

// maxPacket is far above what any encoder writes.
const maxPacket = 1 << 20

func damaged(format, what string) error { return fmt.Errorf("damaged %s: %s", format, what) }

// readSome replaces what buffer holds with n bytes. It grows only as they arrive.
func readSome(buffer *bytes.Buffer, src io.Reader, n int64) ([]byte, error) {
	buffer.Reset()
	_, err := io.CopyN(buffer, src, n)
	return buffer.Bytes(), unexpected(err)
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// duration converts ticks, of which a second has so many. It stops at 68 years.
func duration(ticks, perSecond float64) time.Duration {
	if seconds := ticks / perSecond; seconds > 0 {
		return time.Duration(min(seconds, 1<<31)*float64(time.Second) + 0.5)
	}
	return 0
}
