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
	return func(s stretch) stretch {
		if form.QuickSpanString(s.text) == len(s.text) {
			return s
		}
		w := formWriter{composes: form != decomposed, out: rewriter{from: s}}
		w.out.text.Grow(len(s.text))
		var source, pieces []byte
		for _, character := range characters(s.text) {
			if r, _ := utf8.DecodeRuneInString(character); !isNormalizable(r) {
				w.addPlain(character)
				continue
			}
			source = append(source[:0], character...)
			pieces = w.appendForm(pieces[:0], decomposed, source)
			for rest, takes := pieces, int32(1); len(rest) > 0; takes = 0 {
				r, size := utf8.DecodeRune(rest)
				p := norm.NFC.Properties(rest)
				w.add(part{r: r, takes: takes, class: p.CCC(), combines: !p.BoundaryBefore()})
				rest = rest[size:]
			}
		}
		w.flush()
		return w.out.result()
	}
}

// A part is a character of decomposed text.
type part struct {
	r        rune
	takes    int32 // how many characters of the text it takes the place of
	class    uint8 // its canonical combining class, which is 0 for all but marks
	combines bool  // it may join a character before it
}

// A formWriter orders and composes parts. It holds only those since the last one that cannot combine.
type formWriter struct {
	composes bool
	pending  []part
	out      rewriter

	iter         norm.Iter
	pair, joined [2 * utf8.UTFMax]byte
}

// appendForm is form.Append for a character or two, without the half kilobyte that it allocates each time.
func (w *formWriter) appendForm(out []byte, form norm.Form, text []byte) []byte {
	for w.iter.Init(form, text); !w.iter.Done(); {
		out = append(out, w.iter.Next()...)
	}
	return out
}

// addPlain adds a character that does not decompose, or a byte that is not UTF-8.
func (w *formWriter) addPlain(character string) {
	r, size := utf8.DecodeRuneInString(character)
	if r == utf8.RuneError {
		w.flush()
		w.out.text.WriteString(character)
		w.out.take(size, 1)
		return
	}
	w.add(part{r: r, takes: 1, combines: size > 1 && !norm.NFC.PropertiesString(character).BoundaryBefore()})
}

func (w *formWriter) add(p part) {
	if p.class == 0 && !p.combines {
		w.flush()
	}
	w.pending = append(makeRoom(w.pending, 1), p)
}

func (w *formWriter) flush() {
	parts := w.pending
	if len(parts) > 1 {
		orderMarks(parts)
		if w.composes {
			parts = w.compose(parts)
		}
	}
	w.out.text.Grow(len(parts) * utf8.UTFMax)
	for _, p := range parts {
		w.out.substitute(p.r, int(p.takes))
	}
	w.pending = w.pending[:0]
}

// orderMarks puts each run of marks in canonical order.
func orderMarks(parts []part) {
	for start := 0; start < len(parts); start++ {
		end := start
		for end < len(parts) && parts[end].class != 0 {
			end++
		}
		slices.SortStableFunc(parts[start:end], func(a, b part) int { return cmp.Compare(a.class, b.class) })
		start = end
	}
}

// compose joins each part to the last base character, where they have a composite and no mark blocks the way.
func (w *formWriter) compose(parts []part) []part {
	out, base := parts[:0], -1
	for _, p := range parts {
		reaches := base >= 0 && (base == len(out)-1 || out[len(out)-1].class < p.class)
		if reaches && p.combines {
			pair := utf8.AppendRune(utf8.AppendRune(w.pair[:0], out[base].r), p.r)
			joined := w.appendForm(w.joined[:0], norm.NFC, pair)
			if r, size := utf8.DecodeRune(joined); size == len(joined) && isNormalizable(r) {
				out[base].r, out[base].takes = r, out[base].takes+p.takes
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
