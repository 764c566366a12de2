package mp3

import "encoding/binary"

const (
	headerBytes   = 4
	maxFrameBytes = 1441
	lines         = 576 // frequency lines, and so samples, in one channel of a granule
)

// A header describes one Layer III frame.
type header struct {
	mpeg1      bool
	checksum   bool
	sampleRate int
	channels   int
	midSide    bool
	intensity  bool
	size       int // of the whole frame, in bytes
}

var (
	kilobitsMPEG1 = [16]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}
	kilobitsMPEG2 = [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}
	sampleRates   = [4][4]int{0: {11025, 12000, 8000}, 2: {22050, 24000, 16000}, 3: {44100, 48000, 32000}}
)

// parseHeader reports false for anything but the start of a Layer III frame with a stated bit rate.
func parseHeader(b []byte) (header, bool) {
	if len(b) < headerBytes {
		return header{}, false
	}
	word := binary.BigEndian.Uint32(b)
	version, layer, mode := word>>19&3, word>>17&3, word>>6&3
	h := header{
		mpeg1:      version == 3,
		checksum:   word>>16&1 == 0,
		sampleRate: sampleRates[version][word>>10&3],
		channels:   2,
		midSide:    mode == 1 && word>>5&1 == 1,
		intensity:  mode == 1 && word>>4&1 == 1,
	}
	if mode == 3 {
		h.channels = 1
	}
	kilobits := kilobitsMPEG2[word>>12&15]
	if h.mpeg1 {
		kilobits = kilobitsMPEG1[word>>12&15]
	}
	if word>>21 != 0x7ff || layer != 1 || h.sampleRate == 0 || kilobits == 0 {
		return header{}, false
	}
	h.size = h.granules()*lines/8*kilobits*1000/h.sampleRate + int(word>>9&1)
	return h, true
}

func (h header) granules() int {
	if h.mpeg1 {
		return 2
	}
	return 1
}

func (h header) sideInfoBytes() int {
	switch {
	case h.mpeg1 && h.channels == 2:
		return 32
	case h.mpeg1 || h.channels == 2:
		return 17
	}
	return 9
}

// ChainBytes is how far ahead StartsChain may look.
const ChainBytes = 2*maxFrameBytes + headerBytes

// StartsChain reports whether b starts with three frames of one sample rate, or with whole frames up to its end.
// Eleven set bits turn up by chance in any data, so one header proves nothing.
func StartsChain(b []byte) bool {
	first, ok := parseHeader(b)
	for h, count := first, 1; ok && h.sampleRate == first.sampleRate; count++ {
		if count == 3 || h.size == len(b) {
			return true
		}
		b = b[min(h.size, len(b)):]
		h, ok = parseHeader(b)
	}
	return false
}

// Detect reports whether head, the first few kilobytes of a file, holds MP3 frames. They need not come first: a
// recording of a broadcast starts in the middle of one.
func Detect(head []byte) bool {
	for i := range head {
		if StartsChain(head[i:]) {
			return true
		}
	}
	return false
}

// An encoderTag is what Xing and LAME write in place of sound in the first frame.
type encoderTag struct {
	frames         int // 0 if not stated
	gapless        bool
	delay, padding int // samples that the encoder added at each end
}

func parseEncoderTag(h header, frame []byte) (tag encoderTag, ok bool) {
	if len(frame) >= 54 && string(frame[36:40]) == "VBRI" {
		return encoderTag{frames: int(binary.BigEndian.Uint32(frame[50:]))}, true
	}
	b := frame[min(headerBytes+h.sideInfoBytes(), len(frame)):]
	if len(b) < 12 || string(b[:4]) != "Xing" && string(b[:4]) != "Info" {
		return tag, false
	}
	flags := b[7]
	if flags&1 != 0 {
		tag.frames = int(binary.BigEndian.Uint32(b[8:]))
	}
	at := 8
	for bit, size := range []int{4, 4, 100, 4} { // frames, bytes, seek table, quality
		at += size * int(flags>>bit&1)
	}
	if len(b) >= at+24 && b[at] == 'L' { // LAME, Lavf or Lavc
		both := binary.BigEndian.Uint32(b[at+20:])
		tag.gapless, tag.delay, tag.padding = true, int(both>>12&0xfff), int(both&0xfff)
	}
	return tag, true
}
