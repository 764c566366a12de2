package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A charMap is SentencePiece's precompiled normalisation table: a double-array trie from characters to offsets in a
// list of NUL-terminated replacements.
type charMap struct {
	trie         []uint32
	replacements string
}

// parseCharMap reads the trie's size in bytes, the trie, and the replacements.
func parseCharMap(data []byte) (normalizer, error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, errors.New("the precompiled character map is cut short")
	}
	size := int(binary.LittleEndian.Uint32(data))
	m := charMap{trie: make([]uint32, size/4), replacements: string(data[4+size:])}
	for i := range m.trie {
		m.trie[i] = binary.LittleEndian.Uint32(data[4+4*i:])
	}
	return m.normalize, nil
}

// normalize follows Hugging Face tokenizers rather than SentencePiece, which takes the longest match: a short
// grapheme is replaced whole if any prefix of it is in the table, and anything else a character at a time.
func (m charMap) normalize(s stretch) stretch {
	const shortGrapheme = 5 // bytes
	w := mapWriter{rewriter: rewriter{from: s}}
	w.text.Grow(len(s.text))
	for state, rest := -1, s.text; rest != ""; {
		var grapheme string
		grapheme, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if len(grapheme) <= shortGrapheme {
			if replacement, ok := m.lookUp(grapheme); ok {
				w.put(replacement, grapheme)
				continue
			}
		}
		for _, character := range characters(grapheme) {
			replacement, _ := m.lookUp(character)
			w.put(replacement, character)
		}
	}
	w.take(w.lastSize, w.lastTakes)
	return w.result()
}

// A mapWriter pairs the characters of each replacement with those that it replaces, as the tokenizers library does.
// Any that are left over go to the last character written. Before the first there is none, so what is deleted at the
// start of a text goes uncounted.
type mapWriter struct {
	rewriter
	lastSize, lastTakes int // of the last character, which is still to be traced
}

func (w *mapWriter) put(replacement, old string) {
	if w.text.WriteString(replacement); w.from.origins == nil {
		return
	}
	left := utf8.RuneCountInString(old)
	for _, character := range characters(replacement) {
		w.take(w.lastSize, w.lastTakes)
		w.lastSize, w.lastTakes, left = len(character), min(left, 1), max(left-1, 0)
	}
	if w.lastSize > 0 {
		w.lastTakes += left
	}
}

// lookUp returns the replacement of the shortest prefix of key that has one, or else key.
func (m charMap) lookUp(key string) (string, bool) {
	const (
		valueBit = 1 << 31
		leafBit  = 1 << 8
	)
	children := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	at := children(m.unit(0))
	for i := 0; i < len(key) && key[i] != 0; i++ {
		at ^= uint32(key[i])
		unit := m.unit(at)
		if unit&(valueBit|0xFF) != uint32(key[i]) {
			break
		}
		at ^= children(unit)
		if unit&leafBit != 0 {
			offset := min(int(m.unit(at)&^valueBit), len(m.replacements))
			replacement, _, _ := strings.Cut(m.replacements[offset:], "\x00")
			return replacement, true
		}
	}
	return key, false
}

// unit reads the trie. A damaged one may point outside itself, which then matches nothing.
func (m charMap) unit(at uint32) uint32 {
	if int(at) >= len(m.trie) {
		return 0
	}
	return m.trie[at]
}
