package tokenizer

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A normalizer rewrites text before it is split into words.
type normalizer func(stretch) stretch

// byCharacter makes a normaliser of a function that maps each character without regard to its neighbours.
func byCharacter(rewrite func(text string) string) normalizer {
	return func(s stretch) stretch {
		text := rewrite(s.text)
		if s.origins == nil || text == s.text {
			return stretch{text, s.origins}
		}
		origins := make([]span, 0, len(text))
		for at, character := range characters(s.text) {
			origins = appendOrigin(origins, s.origins[at], len(rewrite(character)))
		}
		return stretch{text, origins}
	}
}

// lowercase does not treat a final sigma as special.
var lowercase = byCharacter(func(text string) string {
	return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) // the only letter that becomes two
})

func remove(unwanted func(rune) bool) normalizer {
	return byCharacter(func(text string) string {
		return strings.Map(func(r rune) rune {
			if unwanted(r) {
				return -1
			}
			return r
		}, text)
	})
}

func strip(left, right bool) normalizer {
	return func(s stretch) stretch {
		if left {
			s = s.slice(len(s.text)-len(strings.TrimLeftFunc(s.text, unicode.IsSpace)), len(s.text))
		}
		if right {
			s = s.slice(0, len(strings.TrimRightFunc(s.text, unicode.IsSpace)))
		}
		return s
	}
}

func prepend(prefix string) normalizer {
	return func(s stretch) stretch {
		if s.text == "" {
			return s
		}
		return s.after(prefix)
	}
}

// ensurePrefix is prepend for a text that does not begin so already.
func ensurePrefix(prefix string) normalizer {
	return func(s stretch) stretch {
		if s.text == "" || strings.HasPrefix(s.text, prefix) {
			return s
		}
		return s.after(prefix)
	}
}

// replace counts each replacement as the last character of its match.
func replace(find pattern, with string) normalizer {
	return func(s stretch) stretch {
		if s.text == "" {
			return s
		}
		w, done := rewriter{from: s}, 0
		find(s.text, func(match span) {
			w.text.Grow(len(s.text) - done + len(with))
			w.keep(done, match.start)
			w.insert(with, match.end)
			done = match.end
		})
		if w.text.Cap() == 0 {
			return s
		}
		w.keep(done, len(s.text))
		return w.result()
	}
}

// joinWords leaves one space between words, and none around them.
func joinWords(s stretch) stretch {
	w := rewriter{from: s}
	w.text.Grow(len(s.text))
	fields(s.text, func(word span) {
		if w.text.Len() > 0 {
			w.insert(" ", word.start)
		}
		w.keep(word.start, word.end)
	})
	return w.result()
}

// bertSettings are the switches of BERT's normaliser.
type bertSettings struct {
	CleanText    bool  `json:"clean_text"`
	Ideographs   bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"` // nil follows Lowercase
	Lowercase    bool  `json:"lowercase"`
}

func (s bertSettings) normalizers() []normalizer {
	var steps []normalizer
	if s.CleanText {
		steps = append(steps, byCharacter(cleanText))
	}
	if s.Ideographs {
		steps = append(steps, byCharacter(spaceIdeographs))
	}
	if s.StripAccents == nil && s.Lowercase || s.StripAccents != nil && *s.StripAccents {
		steps = append(steps, unicodeForm(norm.NFD), remove(isAccent))
	}
	if s.Lowercase {
		steps = append(steps, lowercase)
	}
	return steps
}

func cleanText(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case isControl(r):
			return -1
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, text)
}

func spaceIdeographs(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if unicode.Is(ideographs, r) {
			out.Grow(len(" 語 "))
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// cleanForTranslation is SentencePiece's "nmt" rule: control characters go, and invisible ones become spaces.
func cleanForTranslation(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd", r):
			return ' '
		case 0 < r && r < ' ', r == 0x7F, r == 0x8F, r == 0x9F:
			return -1
		}
		return r
	}, text)
}
