package audio

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
)

const (
	unknownSize   = math.MaxInt64
	maxStrayBytes = 4096 // after the samples, not counting zeros; more are taken for sound that the header leaves out
	wavBlockBytes = 1 << 14
)

var errWAVGoesOn = errors.New("the WAV file goes on past the size that its header states, which is probably wrong; " +
	"mend it with: ffmpeg -ignore_length 1 -i INPUT OUTPUT.wav")

// start begins on the first data chunk, whose header gave size.
func (p *wavParser) start(size int64) (decoding, error) {
	if p.channels == 0 {
		return decoding{}, errors.New("damaged WAV header: no format chunk comes before the samples")
	}
	d := decoding{sampleRate: p.rate, next: p.next}
	err := p.enterData(size)
	if p.size != unknownSize {
		d.length = p.size / int64(p.channels*p.pcm.width)
	}
	return d, err
}

func (p *wavParser) enterData(size int64) error {
	switch {
	case size == math.MaxUint32 && p.longSize > 0:
		size = p.longSize
	case isPlaceholder(size):
		size = unknownSize
	case size == 0: // a placeholder too, unless a chunk follows that the RIFF header accounts for
		head, err := peek(p.in, 8)
		if err != nil {
			return err
		}
		if !p.isChunk(head, p.left-8) {
			size = unknownSize
		}
	}
	p.size, p.unread, p.left = size, size, max(p.left, 0)-size
	return nil
}

// isChunk reports whether head starts with a name and a size of at most limit.
func (p *wavParser) isChunk(head []byte, limit int64) bool {
	unprintable := func(c byte) bool { return c < ' ' || c > '~' }
	return len(head) >= 8 && !slices.ContainsFunc(head[:4], unprintable) && int64(p.order.Uint32(head[4:])) <= limit
}

// next returns whatever samples have arrived, which lets a live pipe's sound through as it comes. It drops a last
// frame that is incomplete.
func (p *wavParser) next() (block, error) {
	for p.unread < int64(p.channels*p.pcm.width) {
		if err := p.leaveData(); err != nil {
			return block{}, err
		}
	}
	frame := p.channels * p.pcm.width
	wanted := max(min(p.in.Buffered(), wavBlockBytes), frame+riffHeaderBytes)
	raw, err := peek(p.in, wanted)
	if err != nil {
		return block{}, err
	}
	// A size that is unknown or too large must not swallow a file that was joined on.
	if at := indexWAV(raw); at >= 0 {
		raw = raw[:at]
	} else if len(raw) == wanted {
		raw = raw[:wanted-riffHeaderBytes] // which may be the start of one
	}
	if len(raw) < frame {
		return block{}, cmp.Or(skip(p.in, int64(len(raw))), io.EOF)
	}
	raw = raw[:int(min(int64(len(raw)), p.unread))/frame*frame]
	if p.samples, err = p.pcm.appendSamples(p.samples[:0], raw); err != nil {
		return block{}, err
	}
	p.unread -= int64(len(raw))
	return block{p.samples, p.channels, p.rate}, skip(p.in, int64(len(raw)))
}

// indexWAV returns where a WAV header starts in b, or -1.
func indexWAV(b []byte) int {
	for at := 0; at+riffHeaderBytes <= len(b); at++ {
		ahead := bytes.Index(b[at+8:], []byte("WAVE"))
		if at += ahead; ahead < 0 {
			break
		}
		if isWAV(b[at:]) {
			return at
		}
	}
	return -1
}

// leaveData passes what follows a data chunk, up to the next. Usually there is none, and it returns [io.EOF].
func (p *wavParser) leaveData() error {
	const appendedBytes = 1 << 24 // the most in a chunk that a program added without mending the RIFF header
	if err := cmp.Or(skip(p.in, p.unread), p.skipPadding(p.size)); err != nil {
		return err
	}
	for {
		head, err := peek(p.in, riffHeaderBytes)
		if err != nil {
			return err
		}
		isTag := bytes.HasPrefix(head, []byte("TAG")) || bytes.HasPrefix(head, []byte("APET"))
		if isWAV(head) || isFLAC(head) || isTag || !p.isChunk(head, max(p.left, appendedBytes)) {
			return p.finish()
		}
		id, size, _ := p.chunkHeader() // It has been peeked at.
		if id == "data" {
			return p.enterData(size)
		}
		if err := p.chunk(id, size); err != nil {
			return err
		}
	}
}

// finish passes what follows the last chunk.
func (p *wavParser) finish() error {
	stray := 0
	err := skipGap(p.in, func(head []byte) bool {
		if head[0] != 0 {
			stray++
		}
		return stray > maxStrayBytes
	})
	return cmp.Or(err, errWAVGoesOn)
}
