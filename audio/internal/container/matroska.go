package container

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/bits"
	"strings"
	"time"

	"github.com/at-wat/ebml-go"
)

// The ids of elements, from RFC 9559.
const (
	idSegment, idTracks, idCluster       = 0x18538067, 0x1654ae6b, 0x1f43b675
	idTrackEntry, idTrackNumber          = 0xae, 0xd7
	idTrackType, idCodec, idCodecPrivate = 0x83, 0x86, 0x63a2
	idCodecDelay, idEncodings            = 0x56aa, 0x6d80
	idGroup, idBlock, idSimpleBlock      = 0xa0, 0xa1, 0xa3
	idPadding                            = 0x75a2

	unknownSize, soundTrack = -1, 2
)

var matroskaCodecs = map[string]string{"A_OPUS": Opus, "A_AAC": AAC, "A_VORBIS": "Vorbis", "A_MPEG/L3": "MP3"}

// IsMatroska reports whether head starts a Matroska or WebM file.
func IsMatroska(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1a\x45\xdf\xa3")) }

// matroska reads the elements as one flat run, entering those that hold what it needs. So it does not matter that a
// browser's recording states no size for them.
type matroska struct {
	in         *bufio.Reader
	at         int64 // bytes read
	segmentEnd int64 // or 0 if it is not stated
	buffer     bytes.Buffer

	track     uint64
	frames    [][]byte // what is left of a block
	padding   time.Duration
	isInGroup bool
}

// OpenMatroska reads up to the end of the file, where another may follow.
func OpenMatroska(in *bufio.Reader) (Track, error) {
	m := &matroska{in: in}
	for {
		id, size, err := m.element()
		switch {
		case err != nil:
		case id == idSegment && size != unknownSize:
			m.segmentEnd = m.at + size
		case id == idSegment, id == idTracks:
		case id == idCluster:
			return Track{}, errNoSound
		case id == idTrackEntry:
			if track, err := m.readTrack(m.at + size); err != nil || track.Next != nil {
				return track, unexpected(err)
			}
		default:
			err = m.skip(size)
		}
		if err != nil {
			return Track{}, unexpected(err)
		}
	}
}

// readTrack returns a zero Track for one that is not sound.
func (m *matroska) readTrack(end int64) (Track, error) {
	fields := map[uint64][]byte{}
	for m.at < end {
		id, size, err := m.element()
		if err != nil {
			return Track{}, err
		}
		switch id {
		case idTrackNumber, idTrackType, idCodec, idCodecPrivate, idCodecDelay, idEncodings:
			fields[id], err = m.read(size)
			fields[id] = append([]byte{}, fields[id]...)
		default:
			err = m.skip(size)
		}
		if err != nil {
			return Track{}, err
		}
	}
	if bigEndian(fields[idTrackType]) != soundTrack {
		return Track{}, nil
	}
	if fields[idEncodings] != nil {
		return Track{}, Unsupported("a compressed or encrypted track inside Matroska")
	}
	m.track = bigEndian(fields[idTrackNumber])
	codec := strings.TrimRight(string(fields[idCodec]), "\x00")
	return Track{
		Codec: cmp.Or(matroskaCodecs[codec], printable(strings.TrimPrefix(codec, "A_"))), Config: fields[idCodecPrivate],
		Skip: duration(float64(bigEndian(fields[idCodecDelay])), 1e9), Next: m.next,
	}, nil
}

func (m *matroska) next() (Packet, error) {
	for len(m.frames) == 0 {
		m.padding = 0
		if head, _ := m.in.Peek(4); IsMatroska(head) || m.segmentEnd > 0 && m.at >= m.segmentEnd {
			return Packet{}, io.EOF
		}
		if err := m.readElement(); errors.Is(err, io.EOF) && m.segmentEnd == 0 {
			return Packet{}, io.EOF
		} else if err != nil {
			return Packet{}, unexpected(err)
		}
	}
	p := Packet{Data: m.frames[0]}
	if m.frames = m.frames[1:]; len(m.frames) == 0 {
		p.Padding = m.padding
	}
	return p, nil
}

// readElement takes in what concerns the sound.
func (m *matroska) readElement() error {
	id, size, err := m.element()
	switch {
	case err != nil, id == idCluster:
	case id == idGroup && !m.isInGroup:
		m.isInGroup = true
		for end := m.at + size; m.at < end && err == nil; {
			err = m.readElement()
		}
		m.isInGroup, err = false, unexpected(err)
	case id == idBlock, id == idSimpleBlock:
		err = m.readBlock(size)
	case id == idPadding:
		var value []byte
		if value, err = m.read(size); len(value) > 0 && value[0] < 0x80 { // A negative one is at the start.
			m.padding = duration(float64(bigEndian(value)), 1e9)
		}
	default:
		err = m.skip(size)
	}
	return err
}

func (m *matroska) readBlock(size int64) error {
	if track, _, _ := m.peekNumber(); track != m.track {
		return m.skip(size)
	}
	data, err := m.read(size)
	if err != nil {
		return err
	}
	const lacing = 6 // the flags of a block of several frames
	if header := bits.LeadingZeros8(append(data, 0)[0]) + 4; len(data) > header && data[header-1]&lacing == 0 {
		m.frames = append(m.frames[:0], data[header:])
		return nil
	}
	block, err := ebml.UnmarshalBlock(bytes.NewReader(data), size)
	if err != nil {
		return damaged("Matroska block", err.Error())
	}
	m.frames = block.Data
	return nil
}

// element reads a header. It returns [io.EOF] only if the input ends before one.
func (m *matroska) element() (id uint64, size int64, err error) {
	id, width, err := m.peekNumber()
	if err != nil {
		return 0, 0, err
	}
	id |= 1 << (7 * width) // An id keeps the bit that gives its width.
	_ = m.skip(int64(width))
	n, width, err := m.peekNumber()
	if err != nil {
		return 0, 0, unexpected(err)
	}
	if size = int64(n); n == 1<<(7*width)-1 {
		size = unknownSize
	}
	return id, size, m.skip(int64(width))
}

// peekNumber decodes a number whose leading zeros say how many further bytes it has.
func (m *matroska) peekNumber() (n uint64, width int, err error) {
	head, err := m.in.Peek(1)
	if err != nil {
		return 0, 0, err
	}
	if width = bits.LeadingZeros8(head[0]) + 1; width > 8 {
		return 0, 0, damaged("Matroska element", "it has no header")
	}
	head, err = m.in.Peek(width)
	return bigEndian(head) &^ (1 << (7 * width)), width, unexpected(err)
}

func (m *matroska) read(size int64) ([]byte, error) {
	if size < 0 || size > maxPacket {
		return nil, damaged("Matroska element", "its size is impossible")
	}
	m.at += size
	return readSome(&m.buffer, m.in, size)
}

func (m *matroska) skip(size int64) error {
	if size < 0 {
		return damaged("Matroska element", "it has no size")
	}
	m.at += size
	_, err := m.in.Discard(int(size))
	return unexpected(err)
}

func bigEndian(b []byte) (n uint64) {
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}

// printable makes a name from a file safe to show.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, name[:min(len(name), 20)])
}
