package container

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

// maxIndex is room for the tables of some days of video.
const maxIndex = 256 << 20

// IsMP4 reports whether head starts an MP4 file, or one of its kin: M4A, QuickTime, 3GP.
func IsMP4(head []byte) bool { return len(head) >= 8 && string(head[4:8]) == "ftyp" }

type mp4 struct {
	file   io.ReaderAt
	at     int64 // of the next box at the top level
	index  bytes.Buffer
	packet bytes.Buffer

	track        int64
	defaultSizes map[int64]int64 // of the tracks' samples in fragments; nil if the file has none
	runs         []run
	fragment     place // of the next, once its header has been read
	next         int64 // the offset after the latest sample
}

// A place is where a box starts, and where its body does, with the size of that.
type place struct{ start, body, size int64 }

// OpenMP4 reads file or, if that is nil, in. When in has its index at the end, it is first copied to what spool returns.
func OpenMP4(in *bufio.Reader, file io.ReaderAt, spool func(io.Reader) (io.ReaderAt, error)) (Track, error) {
	pipe := &forward{in: in}
	m := &mp4{file: file}
	if file == nil {
		m.file = pipe
	}
	for {
		kind, body, size, err := m.header()
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return Track{}, errors.New("the MP4 file has no index, which its sound cannot be read without; it may have been cut short")
		case err != nil:
			return Track{}, err
		case kind == "mdat" && m.file == io.ReaderAt(pipe):
			rest, err := spool(in)
			if err != nil {
				return Track{}, fmt.Errorf("keeping an MP4 file until its index comes: %w", err)
			}
			m.file = shifted{rest, pipe.at}
		case kind == "moov":
			moov, err := m.readIndex(body, size)
			if err != nil {
				return Track{}, err
			}
			return m.open(moov)
		}
	}
}

// header moves on by one box at the top level, and returns where its body is.
func (m *mp4) header() (kind string, body, size int64, err error) {
	var head [16]byte
	if _, err := io.ReadFull(io.NewSectionReader(m.file, m.at, 8), head[:8]); err != nil {
		return "", 0, 0, err
	}
	size, body = int64(bigEndian(head[:4])), m.at+8
	switch size {
	case 0: // It takes the rest of the file.
		size = math.MaxInt64/2 - m.at
	case 1:
		_, err = io.ReadFull(io.NewSectionReader(m.file, body, 8), head[8:])
		size, body = int64(bigEndian(head[8:])), body+8
	}
	if err == nil && (size < body-m.at || size > math.MaxInt64/2-m.at) {
		err = damaged("MP4 box", "its size is impossible")
	}
	m.at += size
	return string(head[4:8]), body, m.at - body, unexpected(err)
}

func (m *mp4) readIndex(body, size int64) (box, error) {
	if size > maxIndex {
		return nil, fmt.Errorf("the MP4 file's index takes %d MiB, and the limit is %d", size>>20, maxIndex>>20)
	}
	return readSome(&m.index, io.NewSectionReader(m.file, body, size), size)
}

func (m *mp4) open(moov box) (Track, error) {
	for kind, trex := range moov.find("mvex").children() {
		if kind == "trex" && len(trex) >= 20 {
			if m.defaultSizes == nil {
				m.defaultSizes = map[int64]int64{}
			}
			m.defaultSizes[int64(bigEndian(trex[4:8]))] = int64(bigEndian(trex[16:20]))
		}
	}
	for kind, trak := range moov.children() {
		if handler := trak.find("mdia", "hdlr"); kind != "trak" || len(handler) < 12 || string(handler[8:12]) != "soun" {
			continue
		}
		stbl := trak.find("mdia", "minf", "stbl")
		m.track, _ = afterDates(trak.find("tkhd"))
		m.runs = []run{tableSamples(stbl)}
		track := Track{Next: m.nextPacket}
		track.Codec, track.Config = describeCodec(stbl.find("stsd"))
		if m.defaultSizes != nil {
			_ = m.advance() // Its error comes again after the samples that the header lists.
		}
		return track, m.applyEdits(&track, moov, trak)
	}
	return Track{}, errNoSound
}

// afterDates returns the two fields that follow the dates in a header: for most, its ticks in a second and its length.
func afterDates(header box) (int64, int64) {
	timeSize, _ := header.open()
	header.take(2 * timeSize)
	return header.number(4), header.number(timeSize)
}

// applyEdits finds the part of the sound that is meant to be heard.
func (m *mp4) applyEdits(track *Track, moov, trak box) error {
	movieRate, _ := afterDates(moov.find("mvhd"))
	rate, length := afterDates(trak.find("mdia", "mdhd"))
	var skip int64
	// Apple's encoders say in a tag how many samples they put first.
	if _, tag, ok := bytes.Cut(moov.find("udta"), []byte("iTunSMPB")); ok && len(tag) > 16 {
		_, _ = fmt.Fscanf(strings.NewReader(string(tag[16:min(len(tag), 40)])), " %x %x", new(int), &skip)
	}
	edits, kept := trak.find("edts", "elst"), 0
	timeSize, _ := edits.open()
	for edits.take(4); len(edits) > 0; edits.take(4) {
		shown, isEmpty := edits.number(timeSize), len(edits) > 0 && edits[0] == 0xff
		if from := edits.number(timeSize); !isEmpty {
			kept, skip, track.Length = kept+1, from, duration(float64(shown), float64(movieRate))
		}
	}
	track.Skip = duration(float64(skip), float64(rate))
	if whole := duration(float64(length-skip), float64(rate)); track.Length == 0 || track.Length > whole {
		track.Length = whole
	}
	if m.defaultSizes != nil {
		track.Length = 0 // The header knows only of its own samples.
	}
	if kept > 1 {
		return Unsupported("sound in several edits inside MP4")
	}
	return nil
}

func (m *mp4) nextPacket() (Packet, error) {
	for {
		if len(m.runs) == 0 {
			if err := m.nextFragment(); err != nil {
				return Packet{}, err
			}
			continue
		}
		s, ok := m.runs[0]()
		if !ok {
			m.runs = m.runs[1:]
			continue
		}
		// Samples that went back could make a small file stand for any length of sound.
		if s.size == 0 || s.size > maxPacket || s.offset < m.next || s.offset > math.MaxInt64/2 {
			return Packet{}, damaged("MP4 index", "a sample is out of place")
		}
		m.next = s.offset + s.size
		data, err := readSome(&m.packet, io.NewSectionReader(m.file, s.offset, s.size), s.size)
		return Packet{Data: data}, err
	}
}

func (m *mp4) nextFragment() error {
	if m.defaultSizes == nil {
		return io.EOF
	}
	if m.fragment.size == 0 {
		return m.advance()
	}
	moof, err := m.readIndex(m.fragment.body, m.fragment.size)
	if err != nil {
		return err
	}
	m.runs, m.fragment.size = fragmentSamples(moof, m.fragment.start, m.track, m.defaultSizes), 0
	return unexpected(m.advance())
}

// advance goes past the header of the next box of samples, which a pipe cannot come back to, or stops at a fragment's.
func (m *mp4) advance() error {
	for {
		start := m.at
		kind, body, size, err := m.header()
		if kind == "moof" {
			m.fragment = place{start, body, size}
		}
		if err != nil || kind == "moof" || kind == "mdat" {
			return err
		}
	}
}

// forward reads a pipe at offsets that only grow.
type forward struct {
	in *bufio.Reader
	at int64
}

func (f *forward) ReadAt(p []byte, offset int64) (int, error) {
	if offset < f.at {
		return 0, damaged("MP4 index", "a sample is out of place")
	}
	skipped, err := f.in.Discard(int(offset - f.at))
	if f.at += int64(skipped); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(f.in, p)
	f.at += int64(n)
	return n, err
}

// shifted is a file of which only the part from start on is at hand.
type shifted struct {
	rest  io.ReaderAt
	start int64
}

func (s shifted) ReadAt(p []byte, offset int64) (int, error) { return s.rest.ReadAt(p, offset-s.start) }
