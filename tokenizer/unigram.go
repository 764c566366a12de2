package tokenizer

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

// unigram is SentencePiece's other model: of all the ways to spell a word, take the one whose scores sum highest.
type unigram struct {
	vocab        *vocab
	scores       []float64
	unknownScore float64
	fallback     fallback
	reach        []int32 // by opening, the bytes in the longest token that has it
}

func newUnigram(v *vocab, scores []float64, f fallback) *unigram {
	const unknownPenalty = 10 // SentencePiece's constant
	u := &unigram{vocab: v, scores: scores, unknownScore: slices.Min(scores) - unknownPenalty, fallback: f}
	u.reach = make([]int32, 1<<16)
	for token := range v.ids {
		if _, size := utf8.DecodeRuneInString(token); size < len(token) {
			reach := &u.reach[opening(token, size)]
			*reach = max(*reach, int32(len(token)))
		}
	}
	return u
}

func (u *unigram) encode(out *tokens, word string) {
	var short [64]int32
	lengths := u.bestPaths(word, short[:0])
	lastToken := func(end int) (start, id int) {
		start = end - int(lengths[end])
		if id, ok := u.vocab.ids[word[start:end]]; ok {
			return start, id
		}
		return start, u.fallback.unknown
	}
	// The path is read from its end, so the ids go in backwards.
	first := len(out.ids)
	for end := len(word); end > 0; {
		start, id := lastToken(end)
		if id != u.fallback.unknown {
			out.add(id, start, end)
			end = start
			continue
		}
		for start > 0 { // a run of unknown characters is one token
			earlier, id := lastToken(start)
			if id != u.fallback.unknown {
				break
			}
			start = earlier
		}
		before := len(out.ids)
		u.fallback.encode(out, word, span{start, end})
		out.reverse(before)
		end = start
	}
	out.reverse(first)
}

// bestPaths is the Viterbi algorithm. For each prefix of word, by its length in bytes, it returns the length of the
// last token of its best spelling. It uses the space of zeros if that is enough.
func (u *unigram) bestPaths(word string, zeros []int32) []int32 {
	lengths := slices.Grow(zeros, len(word)+1)[:len(word)+1]
	// No token reaches further than the longest, so the prefixes' scores can lie in a ring.
	var short [64]float64
	ring := 1 << bits.Len(uint(min(len(word), max(u.vocab.longest, utf8.UTFMax))))
	scores, mask := slices.Grow(short[:0], ring)[:ring], ring-1
	offer := func(start, end int, score float64) {
		if score += scores[start&mask]; lengths[end] == 0 || score > scores[end&mask] {
			lengths[end], scores[end&mask] = int32(end-start), score
		}
	}
	for start, character := range characters(word) {
		next, score := start+len(character), u.unknownScore
		if id, ok := u.vocab.ids[character]; ok {
			score = u.scores[id]
		}
		offer(start, next, score)
		if next == len(word) {
			break
		}
		for end := next + 1; end <= min(len(word), start+int(u.reach[opening(word[start:], len(character))])); end++ {
			if end < len(word) && !utf8.RuneStart(word[end]) {
				continue
			}
			if id, ok := u.vocab.ids[word[start:end]]; ok {
				offer(start, end, u.scores[id])
			}
		}
	}
	return lengths
}

// opening sums up how a text begins, by the last byte of its first character, which has size bytes, and the byte after.
func opening(text string, size int) uint16 { return uint16(text[size-1])<<8 | uint16(text[size]) }
