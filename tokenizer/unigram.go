package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// unigram is SentencePiece's other model: of all the ways to spell a word, take the one whose scores sum highest.
type unigram struct {
	vocab        *vocab
	scores       []float64
	unknownScore float64
	fallback     fallback
}

func newUnigram(v *vocab, scores []float64, f fallback) *unigram {
	const unknownPenalty = 10 // SentencePiece's constant
	return &unigram{vocab: v, scores: scores, unknownScore: slices.Min(scores) - unknownPenalty, fallback: f}
}

// A path is the best spelling found for a prefix of a word.
type path struct {
	score  float64
	id     int // its last token
	length int // bytes in that token; 0 while there is no path
}

func (u *unigram) appendIDs(ids []int, word string) []int {
	best := u.bestPaths(word)
	var tokens []span
	for end := len(word); end > 0; {
		start := end - best[end].length
		for best[end].id == u.fallback.unknown && start > 0 && best[start].id == u.fallback.unknown {
			start -= best[start].length // a run of unknown characters is one token
		}
		tokens, end = append(tokens, span{start, end}), start
	}
	for _, token := range slices.Backward(tokens) {
		if id := best[token.end].id; id != u.fallback.unknown {
			ids = append(ids, id)
		} else {
			ids = u.fallback.appendIDs(ids, word[token.start:token.end])
		}
	}
	return ids
}

// bestPaths is the Viterbi algorithm. The result is indexed by the prefix's length in bytes.
func (u *unigram) bestPaths(word string) []path {
	best := make([]path, len(word)+1)
	offer := func(start, end, id int, score float64) {
		if score += best[start].score; best[end].length == 0 || score > best[end].score {
			best[end] = path{score: score, id: id, length: end - start}
		}
	}
	for start, character := range characters(word) {
		for end := start + len(character); end <= min(len(word), start+u.vocab.longest); end++ {
			if end < len(word) && !utf8.RuneStart(word[end]) {
				continue
			}
			if id, ok := u.vocab.ids[word[start:end]]; ok {
				offer(start, end, id, u.scores[id])
			}
		}
		if id, ok := u.vocab.ids[character]; !ok {
			offer(start, start+len(character), u.fallback.unknown, u.unknownScore)
		} else {
			offer(start, start+len(character), id, u.scores[id])
		}
	}
	return best
}
