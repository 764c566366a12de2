package tokenizer

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// unicodeForm returns the normaliser for NFC, NFD, NFKC or NFKD. It uses package norm's data but not its String
// method, which inserts U+034F into a run of more than 30 marks and changes characters that Hugging Face leaves alone.
func unicodeForm(form norm.Form) normalizer {
	decomposed := norm.NFD
	if form == norm.NFKC || form == norm.NFKD {
		decomposed = norm.NFKD
	}
	return func(text string) string {
		if form.QuickSpanString(text) == len(text) {
			return text
		}
		parts := decompose(text, decomposed)
		if form != decomposed {
			parts = compose(parts)
		}
		out := make([]byte, 0, len(text))
		for _, p := range parts {
			out = append(out, p.text...)
		}
		return string(out)
	}
}

// A part is a character with its canonical combining class, which is 0 for all but marks.
type part struct {
	text  string
	class uint8
}

// decompose returns the parts of text, with each run of marks in canonical order.
func decompose(text string, form norm.Form) []part {
	parts := make([]part, 0, len(text))
	for _, character := range characters(text) {
		if r, _ := utf8.DecodeRuneInString(character); !isNormalizable(r) {
			parts = append(parts, part{text: character})
			continue
		}
		for _, c := range characters(form.String(character)) {
			parts = append(parts, part{text: c, class: form.PropertiesString(c).CCC()})
		}
	}
	for start := 0; start < len(parts); start++ {
		end := start
		for end < len(parts) && parts[end].class != 0 {
			end++
		}
		slices.SortStableFunc(parts[start:end], func(a, b part) int { return cmp.Compare(a.class, b.class) })
		start = end
	}
	return parts
}

// compose joins each part to the last base character, where they have a composite and no mark blocks the way.
func compose(parts []part) []part {
	out, base := parts[:0], -1
	for _, p := range parts {
		reaches := base >= 0 && (base == len(out)-1 || out[len(out)-1].class < p.class)
		if reaches && !norm.NFC.PropertiesString(p.text).BoundaryBefore() {
			joined := norm.NFC.String(out[base].text + p.text)
			if r, size := utf8.DecodeRuneInString(joined); size == len(joined) && isNormalizable(r) {
				out[base].text = joined
				continue
			}
		}
		if p.class == 0 {
			base = len(out)
		}
		out = append(out, p)
	}
	return out
}
