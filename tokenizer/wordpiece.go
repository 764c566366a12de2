package tokenizer

import "unicode/utf8"

// wordPiece is BERT's model: take the longest token that starts the word, and repeat on the rest.
type wordPiece struct {
	vocab     *vocab
	prefix    string // marks a token that continues a word
	unknown   int
	maxLength int // a word of more characters is unknown
}

func (w *wordPiece) encode(out *tokens, word string) {
	if utf8.RuneCountInString(word) > w.maxLength {
		out.add(w.unknown, 0, len(word))
		return
	}
	before := len(out.ids)
	for at, prefix := 0, ""; at < len(word); prefix = w.prefix {
		id, length := w.longestToken(prefix, word[at:])
		if length == 0 { // One gap makes the whole word unknown.
			out.truncate(before)
			out.add(w.unknown, 0, len(word))
			return
		}
		out.add(id, at, at+length)
		at += length
	}
}

// longestToken returns the token that is prefix and the most of rest, and how many bytes of rest that is.
func (w *wordPiece) longestToken(prefix, rest string) (id, length int) {
	spelling := prefix + rest[:min(len(rest), w.vocab.longest)]
	for end := len(spelling); end > len(prefix); end-- {
		if id, ok := w.vocab.ids[spelling[:end]]; ok {
			return id, end - len(prefix)
		}
	}
	return noToken, 0
}
