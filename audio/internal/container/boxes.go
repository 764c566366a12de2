package container

import (
	"bytes"
	"iter"
)

// A box is the body of a part of an MP4 file. Reading from it moves its start, and past its end gives zeros.
type box []byte

func (b *box) take(n int) box {
	n = min(n, len(*b))
	taken := (*b)[:n]
	*b = (*b)[n:]
	return taken
}

func (b *box) number(size int) int64 { return int64(bigEndian(b.take(size)) &^ (1 << 63)) }

// open reads the version and flags that many boxes start with. It returns the size of their times, and the flags.
func (b *box) open() (timeSize int, flags int64) { return 4 + 4*int(min(b.number(1), 1)), b.number(3) }

// optional reads a field that is there if a flag is set.
func (b *box) optional(isSet int64, size int, otherwise int64) int64 {
	if isSet == 0 {
		return otherwise
	}
	return b.number(size)
}

// children yields the boxes within b, with their kinds.
func (b box) children() iter.Seq2[string, box] {
	return func(yield func(string, box) bool) {
		for rest := b; len(rest) >= 8; {
			size, kind, header := rest.number(4), rest.take(4), int64(8)
			if size == 1 {
				size, header = rest.number(8), 16
			}
			if size < header || !yield(string(kind), rest.take(int(size-header))) {
				return
			}
		}
	}
}

// find returns the first box at the end of a path of kinds, or nil.
func (b box) find(path ...string) box {
	if len(path) == 0 {
		return b
	}
	for kind, child := range b.children() {
		if kind == path[0] {
			return child.find(path[1:]...)
		}
	}
	return nil
}

var mp4Codecs = map[string]string{".mp3": "MP3", "alac": "Apple Lossless", "samr": "AMR", "sawb": "AMR", "enca": "encrypted sound"}

// describeCodec reads the first entry of an stsd box.
func describeCodec(stsd box) (codec string, config []byte) {
	stsd.take(8)
	for kind, entry := range stsd.children() {
		header := entry.take(28)
		header.take(8)
		entry.take(map[int64]int{1: 16, 2: 36}[header.number(2)]) // QuickTime's versions have more fields.
		if wave := entry.find("wave"); wave != nil {
			entry = wave
		}
		switch kind {
		case "mp4a":
			return describeStream(entry.find("esds"))
		case "Opus":
			return Opus, opusHead(entry.find("dOps"))
		}
		if codec, ok := mp4Codecs[kind]; ok {
			return codec, nil
		}
		return printable(kind), nil
	}
	return "sound without a codec", nil
}

// describeStream reads the nested descriptors of ISO 14496-1.
func describeStream(esds box) (codec string, config []byte) {
	descend := func() { // into the next descriptor, whose size has seven bits in each byte
		esds.take(1)
		size := 0
		for i, more := 0, true; more && i < 4; i++ {
			digit := int(esds.number(1))
			size, more = size<<7|digit&0x7f, digit > 0x7f
		}
		esds = esds.take(size)
	}
	esds.open()
	descend()
	flags := esds.number(3)
	esds.optional(flags&0x80, 2, 0)
	esds.take(int(esds.optional(flags&0x40, 1, 0)))
	esds.optional(flags&0x20, 2, 0)
	descend()
	switch kind := esds.number(1); kind {
	case 0x40, 0x66, 0x67, 0x68:
		esds.take(12)
		descend()
		return AAC, append([]byte{}, esds...)
	case 0x69, 0x6b:
		return "MP3", nil
	}
	return "an unknown codec", nil
}

// opusHead turns the header that MP4 keeps into the one that Ogg does, which has the other byte order.
func opusHead(dOps box) []byte {
	if len(dOps) < 11 {
		return nil
	}
	d := dOps
	return bytes.Join([][]byte{[]byte("OpusHead\x01"), {d[1], d[3], d[2], d[7], d[6], d[5], d[4], d[9], d[8]}, d[10:]}, nil)
}
