package tokenizer

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A normalizer rewrites text before it is split into words.
type normalizer func(text string) string

// lowercase maps each character without regard to its neighbours, so a final sigma is not special.
func lowercase(text string) string {
	return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) // the only letter that becomes two
}

func remove(unwanted func(rune) bool) normalizer {
	return func(text string) string {
		return strings.Map(func(r rune) rune {
			if unwanted(r) {
				return -1
			}
			return r
		}, text)
	}
}

func strip(left, right bool) normalizer {
	return func(text string) string {
		if left {
			text = strings.TrimLeftFunc(text, unicode.IsSpace)
		}
		if right {
			text = strings.TrimRightFunc(text, unicode.IsSpace)
		}
		return text
	}
}

func prepend(prefix string) normalizer {
	return func(text string) string {
		if text == "" {
			return ""
		}
		return prefix + text
	}
}

func replace(find pattern, with string) normalizer {
	return func(text string) string {
		var out strings.Builder
		done := 0
		find(text, func(match span) {
			out.Grow(len(text) - done + len(with))
			out.WriteString(text[done:match.start])
			out.WriteString(with)
			done = match.end
		})
		if out.Cap() == 0 {
			return text
		}
		out.WriteString(text[done:])
		return out.String()
	}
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
		steps = append(steps, cleanText)
	}
	if s.Ideographs {
		steps = append(steps, spaceIdeographs)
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
