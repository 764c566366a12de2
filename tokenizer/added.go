package tokenizer

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wick/wick/internal/tokenizerfile"
)

type addedToken = tokenizerfile.AddedToken

type addedTokens struct {
	raw, normalized matcher
	ids             map[string]int
	special         map[int]bool
}

// addTokens must run after the normalisers are set, because they apply to the tokens' own spelling.
func (t *Tokenizer) addTokens(tokens []addedToken) error {
	t.added.ids, t.added.special = map[string]int{}, map[int]bool{}
	for _, token := range tokens {
		in, spelling := &t.added.raw, token.Content
		if token.Normalized {
			in, spelling = &t.added.normalized, t.normalize(stretch{text: token.Content}).text
		}
		if err := t.vocab.name(spelling, token.ID); err != nil {
			return err
		}
		in.add(spelling, token)
		t.losses.dropsSpace = t.losses.dropsSpace || token.StripLeft || token.StripRight
		t.added.ids[token.Content] = token.ID
		t.added.special[token.ID] = token.Special
	}
	return nil
}

// A matcher finds added tokens in text: the leftmost first, and of those the longest.
type matcher struct {
	tokens  map[string]addedToken
	lengths [256][]int // by first byte, ascending
}

func (m *matcher) add(spelling string, token addedToken) {
	if spelling == "" {
		return
	}
	if m.tokens == nil {
		m.tokens = map[string]addedToken{}
	}
	m.tokens[spelling] = token
	lengths := &m.lengths[spelling[0]]
	if i, found := slices.BinarySearch(*lengths, len(spelling)); !found {
		*lengths = slices.Insert(*lengths, i, len(spelling))
	}
}

// find returns the first token at or after from, and its place. If there is none, the place is the end of text.
func (m *matcher) find(text string, from int) (token addedToken, start, end int) {
	for start = from; start < len(text); start++ {
		for _, length := range slices.Backward(m.lengths[text[start]]) {
			if end = start + length; end <= len(text) {
				if token, ok := m.tokens[text[start:end]]; ok {
					return token, start, end
				}
			}
		}
	}
	return addedToken{}, len(text), len(text)
}

// cut yields, in order, each added token with its id and, with noToken, each non-empty stretch between them. A token
// comes with any white space that it swallows.
func (m *matcher) cut(s stretch, skipSpecial bool) iter.Seq2[stretch, int] {
	return func(yield func(stretch, int) bool) {
		text, done := s.text, 0
		for token, start, end := m.find(text, 0); start < len(text); token, start, end = m.find(text, end) {
			if token.Special && skipSpecial || token.SingleWord && touchesWord(text, start, end) {
				continue
			}
			whole := span{start, end}
			if token.StripLeft && done < start {
				whole.start = done + len(strings.TrimRightFunc(text[done:start], unicode.IsSpace))
			}
			if token.StripRight {
				whole.end = len(text) - len(strings.TrimLeftFunc(text[max(done, end):], unicode.IsSpace))
			}
			if done < whole.start && !yield(s.slice(done, whole.start), noToken) {
				return
			}
			if done = whole.end; !yield(s.slice(whole.start, whole.end), token.ID) {
				return
			}
		}
		if done < len(text) {
			yield(s.slice(done, len(text)), noToken)
		}
	}
}

func touchesWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	return isWordCharacter(before) || isWordCharacter(after)
}
