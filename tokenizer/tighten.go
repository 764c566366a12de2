package tokenizer

import "strings"

// A tightener takes the space from before punctuation and English contractions in a stream of text, as transformers'
// clean_up_tokenization_spaces does in a whole one.
type tightener struct{ held []byte }

// tightenings are applied one after another. Each begins with a space, and is at most four bytes long.
var tightenings = []string{" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"}

// next returns the text that no later text can change.
func (t *tightener) next(text string) string {
	t.held = append(t.held, text...)
	if strings.Contains(string(t.held[max(len(t.held)-3, 0):]), " ") {
		return ""
	}
	return t.flush()
}

func (t *tightener) flush() string {
	text := string(t.held)
	t.held = t.held[:0]
	for _, loose := range tightenings {
		text = strings.ReplaceAll(text, loose, strings.TrimSpace(loose))
	}
	return text
}
