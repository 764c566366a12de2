package tokenizer

import (
	"strconv"
	"strings"
)

// A spelling turns tokens back into bytes. It works on one token at a time, which is what makes streaming exact.
type spelling struct {
	steps      []spellStep
	strip      string // a character to drop from the start of the text,
	stripCount int    // up to this many times
}

// A spellStep rewrites a token. first says whether it begins the text.
type spellStep func(token string, first bool) string

func (s *spelling) spell(token string, first bool) string {
	if token == "" {
		return ""
	}
	for _, step := range s.steps {
		token = step(token, first)
	}
	return token
}

func rewriteToken(rewrite normalizer) spellStep {
	return func(token string, _ bool) string { return rewrite(stretch{text: token}).text }
}

// fromByteToken turns a token such as <0x0A> into its byte.
func fromByteToken(token string, _ bool) string {
	if len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x") && token[5] == '>' {
		if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
			return string([]byte{byte(b)})
		}
	}
	return token
}

// fromMetaspace undoes metaspace. If that prepended a mark, the first token loses it.
func fromMetaspace(mark string, prepended bool) spellStep {
	return func(token string, first bool) string {
		if first && prepended {
			return strings.ReplaceAll(token, mark, "")
		}
		return strings.ReplaceAll(token, mark, " ")
	}
}

func spaceBetween(token string, first bool) string {
	if first {
		return token
	}
	return " " + token
}

// tightenEnglish takes the space from before punctuation and contractions.
var tightenEnglish = strings.NewReplacer(" .", ".", " ?", "?", " !", "!", " ,", ",", " ' ", "'", " n't", "n't",
	" 'm", "'m", " do not", " don't", " 's", "'s", " 've", "'ve", " 're", "'re")

func fromWordPiece(prefix string, tighten bool) spellStep {
	return func(token string, first bool) string {
		if rest, continues := strings.CutPrefix(token, prefix); continues && !first {
			token = rest
		} else {
			token = spaceBetween(token, first)
		}
		if tighten {
			return tightenEnglish.Replace(token)
		}
		return token
	}
}
