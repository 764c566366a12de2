package container

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
)

// The layout of a page is RFC 3533's, and that of Opus in it RFC 7845's.
const (
	oggHeader             = 27
	oggFirst, oggLast     = 2, 4 // flags of a stream's pages
	granulesPerSecond     = 48000
	oggContinues      int = 255 // the size of a segment that does not end its packet
)

// IsOgg reports whether head starts an Ogg page.
func IsOgg(head []byte) bool { return bytes.HasPrefix(head, []byte("OggS")) }

type ogg struct {
	in     *bufio.Reader
	buffer bytes.Buffer
	serial uint32 // of the sound's stream

	flags           byte
	granule, before int64  // where the page's last packet ends, and the previous page's
	segments, body  []byte // what is left of the page
	isFresh         bool   // no packet has ended in the page yet
	packet          []byte
}

// OpenOgg reads up to the end of the sound's stream, where another may follow.
func OpenOgg(in *bufio.Reader) (Track, error) {
	o, other := &ogg{in: in}, "Ogg"
	for {
		serial, err := o.readPage()
		switch {
		case err != nil:
			return Track{}, err
		case o.flags&oggFirst == 0:
			return Track{}, Unsupported(other)
		case bytes.HasPrefix(o.body, []byte("\x01vorbis")):
			other = "Ogg Vorbis"
		case bytes.HasPrefix(o.body, []byte("OpusHead")):
			o.serial, o.segments = serial, nil
			head := bytes.Clone(o.body)
			_, err := o.next(0) // the tags, which may hold a picture
			return Track{Codec: Opus, Config: head, Next: func() (Packet, error) { return o.next(maxPacket) }}, unexpected(err)
		}
	}
}

func (o *ogg) readPage() (serial uint32, err error) {
	head, err := o.in.Peek(oggHeader)
	if err == nil {
		head, err = o.in.Peek(oggHeader + int(head[oggHeader-1]))
	}
	if err != nil {
		return 0, unexpected(err)
	}
	size, start := len(head), len(head)
	for _, segment := range head[oggHeader:] {
		size += int(segment)
	}
	page, err := readSome(&o.buffer, o.in, int64(size))
	if err != nil {
		return 0, err
	}
	stated := binary.LittleEndian.Uint32(page[22:])
	if clear(page[22:26]); !IsOgg(page) || oggChecksum(page) != stated {
		return 0, damaged("Ogg page", "its checksum is wrong")
	}
	o.flags, o.segments, o.body, o.isFresh = page[5], page[oggHeader:start], page[start:], true
	return binary.LittleEndian.Uint32(page[14:]), nil
}

// oggChecksum is IEEE's with the bits in the other order, and without its inversions.
func oggChecksum(page []byte) uint32 {
	var sum uint32
	for _, b := range page {
		sum = crc32.IEEETable[byte(sum)^bits.Reverse8(b)] ^ sum>>8
	}
	return bits.Reverse32(sum)
}

// next returns a packet. With a limit of 0 it passes over one of any size.
func (o *ogg) next(limit int) (Packet, error) {
	o.packet = o.packet[:0]
	for size := oggContinues; size == oggContinues; {
		for len(o.segments) == 0 {
			if err := o.nextPage(); err != nil {
				return Packet{}, err
			}
		}
		if size = int(o.segments[0]); limit > 0 {
			o.packet = append(o.packet, o.body[:size]...)
		}
		if o.segments, o.body = o.segments[1:], o.body[size:]; len(o.packet) > limit {
			return Packet{}, damaged("Ogg page", "a packet has no end")
		}
	}
	p := Packet{Data: o.packet, IsLimited: o.isFresh && o.flags&oggLast != 0}
	p.Left, o.isFresh = duration(float64(o.granule-o.before), granulesPerSecond), false
	return p, nil
}

// nextPage moves to the sound's next page. After its last, it passes those of the file's other streams.
func (o *ogg) nextPage() error {
	for ended := o.flags&oggLast != 0; ; {
		head, err := o.in.Peek(6)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		startsAnother := len(head) == 6 && head[5]&oggFirst != 0
		if ended && (!IsOgg(head) || startsAnother) {
			return io.EOF
		}
		serial, err := o.readPage()
		if err != nil {
			return err
		}
		if serial == o.serial && !ended {
			if granule := int64(binary.LittleEndian.Uint64(o.buffer.Bytes()[6:])); granule >= 0 {
				o.granule, o.before = granule, o.granule
			}
			return nil
		}
	}
}
