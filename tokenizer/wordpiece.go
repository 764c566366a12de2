package tokenizer

import "unicode/utf8"

// wordPiece is BERT's model: take the longest token that starts the word, and repeat on the rest.
type wordPiece struct {
	vocab     *vocab
	prefix    string // marks a token that continues a word
	unknown   int
	maxLength int // a word of more characters is unknown
}

func (w *wordPiece) appendIDs(ids []int, word string) []int {
	if utf8.RuneCountInString(word) > w.maxLength {
		return append(makeRoom(ids, 1), w.unknown)
	}
	before := len(ids)
	for prefix := ""; word != ""; prefix = w.prefix {
		id, length := w.longestToken(prefix, word)
		if length == 0 {
			return append(makeRoom(ids[:before], 1), w.unknown) // one gap makes the whole word unknown
		}
		ids, word = append(makeRoom(ids, 1), id), word[length:]
	}
	return ids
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
