package tokenizer

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A stretch is some text on its way through a tokenizer's stages.
type stretch struct {
	text string
	// origins has, for each byte of text, the character of the input that it comes from. It is nil unless [Offsets]
	// asks for them, and every stage then leaves it so.
	origins []span
}

// traced returns the input with its origins.
func traced(text string) stretch {
	origins := make([]span, 0, len(text))
	for at, character := range characters(text) {
		origins = appendOrigin(origins, span{at, at + len(character)}, len(character))
	}
	return stretch{text, origins}
}

func appendOrigin(origins []span, origin span, bytes int) []span {
	origins = makeRoom(origins, bytes)
	for range bytes {
		origins = append(origins, origin)
	}
	return origins
}

func (s stretch) slice(start, end int) stretch {
	if s.origins == nil {
		return stretch{text: s.text[start:end]}
	}
	return stretch{s.text[start:end], s.origins[start:end]}
}

// origin returns the part of the input that some bytes come from. There must be at least one.
func (s stretch) origin(bytes span) span {
	return span{s.origins[bytes.start].start, s.origins[bytes.end-1].end}
}

// after returns prefix and then s, which is not empty. The prefix counts as part of the first character.
func (s stretch) after(prefix string) stretch {
	if s.origins == nil {
		return stretch{text: prefix + s.text}
	}
	return stretch{prefix + s.text, slices.Concat(slices.Repeat(s.origins[:1], len(prefix)), s.origins)}
}

// A rewriter builds the stretch that takes the place of another.
type rewriter struct {
	from    stretch
	text    strings.Builder
	origins []span
	next    int // the first byte of from that substitute has not taken
}

// keep copies some bytes as they are.
func (w *rewriter) keep(start, end int) {
	w.text.WriteString(w.from.text[start:end])
	if w.from.origins != nil {
		w.origins = append(makeRoom(w.origins, end-start), w.from.origins[start:end]...)
	}
}

// insert adds text that counts as part of the character before the given byte, if there is one.
func (w *rewriter) insert(text string, before int) {
	w.text.WriteString(text)
	w.trace(len(text), before)
}

// substitute adds a character in place of the next few, and counts it as the first of them. In place of none, it
// counts as part of the last one taken.
func (w *rewriter) substitute(r rune, characters int) {
	size, _ := w.text.WriteRune(r)
	w.take(size, characters)
}

// take is substitute for bytes that have been written.
func (w *rewriter) take(bytes, characters int) {
	if w.from.origins == nil {
		return
	}
	w.trace(bytes, min(w.next+min(characters, 1), len(w.from.text)))
	for range characters {
		_, size := utf8.DecodeRuneInString(w.from.text[w.next:])
		w.next += size
	}
}

func (w *rewriter) trace(bytes, before int) {
	switch origins := w.from.origins; {
	case len(origins) == 0:
	case before == 0:
		w.origins = appendOrigin(w.origins, span{origins[0].start, origins[0].start}, bytes)
	default:
		w.origins = appendOrigin(w.origins, origins[before-1], bytes)
	}
}

func (w *rewriter) result() stretch { return stretch{w.text.String(), w.origins} }
