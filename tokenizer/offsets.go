package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Offsets has an [Encoding] say where each token comes from. The offsets are those of Hugging Face's tokenizers
// library, counted in bytes.
func Offsets() EncodeOption { return func(s *encodeSettings) { s.offsets = true } }

// An Offset is the place of a token in the text as it was given, before any normalisation. It covers whole
// characters, so the tokens that share a character overlap.
type Offset struct {
	Text       int // 1, or 2 for the second of a pair; 0, as are the other fields, for a special token around them
	Start, End int // in bytes
	Word       int // counts from 0 the pieces that the text is split into before they are broken into tokens
}

// tokens are those of one text.
type tokens struct {
	ids     []int
	offsets []Offset // for each id, if they are wanted
	traces  bool     // they are
	words   int
}

// add appends a token that is some bytes of the word being encoded.
func (t *tokens) add(id, start, end int) {
	t.ids = append(makeRoom(t.ids, 1), id)
	if t.traces {
		t.offsets = append(makeRoom(t.offsets, 1), Offset{Start: start, End: end})
	}
}

func (t *tokens) truncate(n int) { t.ids, t.offsets = t.ids[:n], t.offsets[:min(n, len(t.offsets))] }

// reverse reverses the order of the tokens from the given one on.
func (t *tokens) reverse(first int) {
	slices.Reverse(t.ids[first:])
	slices.Reverse(t.offsets[min(first, len(t.offsets)):])
}

func (t *tokens) slice(start, end int) tokens {
	part := tokens{ids: t.ids[start:end], traces: t.traces}
	if t.traces {
		part.offsets = t.offsets[start:end]
	}
	return part
}

// An inputEncoder gathers the tokens of one text.
type inputEncoder struct {
	*Tokenizer
	tokens
	input string
}

func (e *inputEncoder) addWord(word stretch, _ bool) {
	first := len(e.ids)
	e.model.encode(&e.tokens, word.text)
	for i := first; i < len(e.offsets); i++ {
		e.locate(i, word, e.Token(e.ids[i]))
	}
	e.words++
}

// addWhole adds a token that was found before the text was split.
func (e *inputEncoder) addWhole(id int, match stretch) {
	if e.add(id, 0, len(match.text)); e.traces {
		e.locate(len(e.ids)-1, match, match.text)
	}
	e.words++
}

// locate turns a token's place in its word into that in the input.
func (e *inputEncoder) locate(i int, word stretch, spelling string) {
	place := word.origin(span{e.offsets[i].Start, e.offsets[i].End})
	for _, trim := range e.trims {
		place = trim.apply(e.input, place, spelling, i == 0)
	}
	e.offsets[i] = Offset{Start: place.start, End: place.end, Word: e.words}
}

// A trim is a post-processor's trim_offsets, which leaves out of a token's place the spaces at its ends.
type trim struct {
	addedSpace bool // the first token's one leading space is not in the input
}

func (t trim) apply(input string, place span, spelling string, isFirst bool) span {
	isSpace := func(r rune) bool { return r == runeOfByte[' '] || unicode.IsSpace(r) }
	all := utf8.RuneCountInString(spelling)
	leading := all - utf8.RuneCountInString(strings.TrimLeftFunc(spelling, isSpace))
	trailing := all - utf8.RuneCountInString(strings.TrimRightFunc(spelling, isSpace))
	if leading == 1 && t.addedSpace && (isFirst || place.start == 0) {
		leading = 0
	}
	for range leading {
		_, size := utf8.DecodeRuneInString(input[place.start:place.end])
		place.start += size
	}
	for range trailing {
		_, size := utf8.DecodeLastRuneInString(input[place.start:place.end])
		place.end -= size
	}
	return place
}
