package audio

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/tphakala/go-flac"
	"github.com/tphakala/go-flac/pcm"
)

// A flacDecoder hands the library one frame at a time, having read its header: the library tells nothing of a frame's
// format, and takes whatever follows the last frame for a damaged one. It reads no byte beyond the frame.
type flacDecoder struct {
	in      *bufio.Reader
	frames  *pcm.Decoder
	info    flac.StreamInfo
	format  pcmFormat
	raw     []byte
	samples []float32
}

func isFLAC(head []byte) bool { return bytes.HasPrefix(head, []byte("fLaC")) }

func decodeFLAC(in *bufio.Reader) (decoding, error) {
	frames, err := pcm.NewDecoder(in)
	if err != nil {
		return decoding{}, fmt.Errorf("damaged FLAC header: %w", err)
	}
	d := &flacDecoder{in: in, frames: frames, info: frames.Info()}
	width := (d.info.BitDepth + 7) / 8
	d.format = pcmFormat{width: width, sample: signedSample(width, d.info.BitDepth)}
	return decoding{d.info.SampleRate, int64(d.info.TotalSamples), d.next}, nil
}

func (d *flacDecoder) next() (block, error) {
	head, err := peek(d.in, flacHeaderBytes)
	if err != nil {
		return block{}, err
	}
	h, ok := parseFLACHeader(head, d.info)
	if !ok {
		return block{}, d.finish()
	}
	size := h.length * h.channels * d.format.width
	d.raw = slices.Grow(d.raw[:0], size)[:size]
	switch _, err := io.ReadFull(d.frames, d.raw); {
	case errors.Is(err, flac.ErrTruncatedStream):
		return block{}, io.EOF
	case err != nil:
		return block{}, fmt.Errorf("damaged FLAC frame: %w", err)
	case h.bits != d.info.BitDepth:
		return block{}, fmt.Errorf("the size of a sample changes from %d to %d bits; %s", d.info.BitDepth, h.bits, convertParts)
	}
	d.samples, err = d.format.appendSamples(d.samples[:0], d.raw)
	return block{d.samples, h.channels, h.sampleRate}, err
}

// finish passes what follows the last frame. Another frame there shows that sound was lost.
func (d *flacDecoder) finish() error {
	err := skipGap(d.in, func(head []byte) bool {
		h, ok := parseFLACHeader(head, d.info)
		return ok && h.sampleRate == d.info.SampleRate && h.bits == d.info.BitDepth && h.channels == d.info.Channels
	})
	return cmp.Or(err, errors.New("damaged FLAC frame: its header is missing"))
}

// A flacHeader describes one frame, as RFC 9639 lays out in section 9.1.
type flacHeader struct{ length, channels, bits, sampleRate int }

const flacHeaderBytes = 16 // at most

// parseFLACHeader leaves the checksum to the library.
func parseFLACHeader(head []byte, info flac.StreamInfo) (h flacHeader, ok bool) {
	if len(head) < 6 || head[0] != 0xff || head[1]&0xfe != 0xf8 {
		return h, false
	}
	var b [flacHeaderBytes]byte
	copy(b[:], head)
	rest := b[4+max(bits.LeadingZeros8(^b[4]), 1):] // past the frame's number, which is coded like UTF-8

	switch code := b[2] >> 4; {
	case code == 1:
		h.length = 192
	case code == 6:
		h.length, rest = int(rest[0])+1, rest[1:]
	case code == 7:
		h.length, rest = int(binary.BigEndian.Uint16(rest))+1, rest[2:]
	case code >= 8:
		h.length = 1 << code
	case code >= 2:
		h.length = 144 << code
	}
	stated := int(binary.BigEndian.Uint16(rest))
	h.sampleRate = [16]int{
		info.SampleRate, 88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000,
		1000 * int(rest[0]), stated, 10 * stated,
	}[b[2]&15]
	h.channels = [16]int{1, 2, 3, 4, 5, 6, 7, 8, 2, 2, 2}[b[3]>>4]
	h.bits = [8]int{info.BitDepth, 8, 12, 0, 16, 20, 24, 32}[b[3]>>1&7]
	return h, min(h.length, h.sampleRate, h.channels, h.bits) > 0
}
