package audio

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// The codes by which a WAV file names its sample format.
const (
	wavInteger    = 0x0001
	wavFloat      = 0x0003
	wavALaw       = 0x0006
	wavMuLaw      = 0x0007
	wavExtensible = 0xfffe
)

var compressedWAVNames = map[uint16]string{0x02: "ADPCM", 0x11: "IMA ADPCM", 0x31: "GSM", 0x50: "MP2", 0x55: "MP3"}

const maxChannels = 1024

const riffHeaderBytes = 12

func isWAV(head []byte) bool {
	return len(head) >= riffHeaderBytes && string(head[8:12]) == "WAVE" &&
		slices.Contains([]string{"RIFF", "RIFX", "RF64", "BW64"}, string(head[:4]))
}

// A wavParser walks a file's chunks. It keeps at most 40 bytes of any, whatever their sizes say.
type wavParser struct {
	in       *bufio.Reader
	order    binary.ByteOrder
	left     int64 // bytes that the RIFF header says follow the current chunk
	longSize int64 // of the samples, from RF64's ds64 chunk

	rate, channels int
	pcm            pcmFormat
	size, unread   int64 // of the current data chunk
	samples        []float32
}

func decodeWAV(in *bufio.Reader) (decoding, error) {
	var riff [riffHeaderBytes]byte
	if _, err := io.ReadFull(in, riff[:]); err != nil {
		return decoding{}, err
	}
	p := &wavParser{in: in, order: binary.LittleEndian}
	if string(riff[:4]) == "RIFX" {
		p.order = binary.BigEndian
	}
	if size := int64(p.order.Uint32(riff[4:])); !isPlaceholder(size) {
		p.left = size - 4
	}
	for {
		id, size, err := p.chunkHeader()
		if err != nil {
			return decoding{}, err
		}
		if id == "data" {
			return p.start(size)
		}
		if err := p.chunk(id, size); err != nil {
			return decoding{}, err
		}
	}
}

func (p *wavParser) chunkHeader() (id string, size int64, err error) {
	var header [8]byte
	_, err = io.ReadFull(p.in, header[:])
	p.left -= 8
	return string(header[:4]), int64(p.order.Uint32(header[4:])), err
}

// isPlaceholder recognises what programs write for a size that they cannot know yet: about 2 or 4 GiB.
func isPlaceholder(size int64) bool {
	near := func(limit int64) bool { return size >= limit-1<<20 && size <= limit+1<<10 }
	return near(1<<31) || near(1<<32)
}

func (p *wavParser) chunk(id string, size int64) error {
	start, err := p.in.Peek(int(min(size, 40)))
	if err != nil {
		return err
	}
	switch {
	case id == "fmt ":
		if err := p.format(start); err != nil {
			return err
		}
	case id == "ds64" && len(start) >= 16:
		p.longSize = max(int64(p.order.Uint64(start[8:])), 0)
	}
	p.left -= size + size%2
	if err := skip(p.in, size); err != nil {
		return err
	}
	return p.skipPadding(size)
}

// skipPadding passes the zero after a chunk of odd size, which some programs forget.
func (p *wavParser) skipPadding(size int64) error {
	if size%2 == 0 {
		return nil
	}
	next, err := peek(p.in, 1)
	if len(next) == 1 && next[0] <= ' ' {
		_, err = p.in.Discard(1)
	}
	return err
}

func (p *wavParser) format(b []byte) error {
	if len(b) < 16 {
		return errors.New("damaged WAV header: its format chunk is too short")
	}
	code, channels := p.order.Uint16(b), int(p.order.Uint16(b[2:]))
	frameBytes, bits := int(p.order.Uint16(b[12:])), int(p.order.Uint16(b[14:]))
	p.rate = int(min(p.order.Uint32(b[4:]), math.MaxInt32))
	if code == wavExtensible && len(b) >= 28 {
		// The real code is the first field of a GUID, in whichever half a big-endian writer put it.
		code = p.order.Uint16(b[24:]) | p.order.Uint16(b[26:])
	}
	if channels < 1 || channels > maxChannels {
		return fmt.Errorf("damaged WAV header: %d channels, where 1 to %d are supported", channels, maxChannels)
	}
	// A sample may sit in the high bits of a wider slot, such as 24 bits in four bytes.
	width := max((bits+7)/8, frameBytes/channels)
	p.channels, p.pcm = channels, pcmFormat{width: width, bigEndian: p.order == binary.BigEndian}
	switch {
	case code == wavInteger && width == 1:
		p.pcm.sample = unsignedSample
	case code == wavInteger && width >= 2 && width <= 4:
		p.pcm.sample = signedSample(width, 8*width)
	case code == wavFloat && width == 4:
		p.pcm.sample = float32Sample
	case code == wavFloat && width == 8:
		p.pcm.sample = float64Sample
	case code == wavALaw && width == 1:
		p.pcm.sample = aLawSample
	case code == wavMuLaw && width == 1:
		p.pcm.sample = muLawSample
	default:
		name := cmp.Or(compressedWAVNames[code], fmt.Sprintf("%d-bit encoding %#04x", bits, code))
		return &FormatError{Format: name + " inside WAV"}
	}
	return nil
}
