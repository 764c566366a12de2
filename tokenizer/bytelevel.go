package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// Byte-level vocabularies spell each byte as a visible character: itself where Latin-1 shows it, and otherwise the
// next free character from U+0100, which makes a space "Ġ".
var runeOfByte, byteOfRune = byteAlphabet()

func byteAlphabet() (runes [256]rune, bytes map[rune]byte) {
	bytes = make(map[rune]byte, len(runes))
	free := rune(0x100)
	for b := range rune(256) {
		runes[b] = b
		if b <= ' ' || 0x7F <= b && b <= 0xA0 || b == 0xAD {
			runes[b] = free
			free++
		}
		bytes[runes[b]] = byte(b)
	}
	return runes, bytes
}

func toByteAlphabet(text string) string {
	var out strings.Builder
	size := len(text)
	for i := range len(text) {
		if runeOfByte[text[i]] >= utf8.RuneSelf {
			size++
		}
	}
	if size == len(text) {
		return text
	}
	out.Grow(size)
	for i := range len(text) {
		out.WriteRune(runeOfByte[text[i]])
	}
	return out.String()
}

// fromByteAlphabet leaves alone a token with any other character, as an added token may have.
func fromByteAlphabet(token string, _ bool) string {
	out := make([]byte, 0, len(token))
	for _, r := range token {
		b, ok := byteOfRune[r]
		if !ok {
			return token
		}
		out = append(out, b)
	}
	return string(out)
}
