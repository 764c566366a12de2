package tokenizer

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/wick/wick/internal/tokenizerfile"
)

// bpe is byte-pair encoding by a ranked list of merges.
type bpe struct {
	vocab       *vocab
	merges      map[[2]int32]merge
	fallback    fallback
	fuseUnknown bool   // a run of unknown characters is one token
	wholeWords  bool   // a word that is in the vocabulary skips the merges
	suffix      string // follows a word's last character, as "</w>" does in CLIP
}

type merge struct {
	rank uint32
	id   int32
}

// setMerges takes the merges in rank order, as left and right tokens by turns.
func (b *bpe) setMerges(halves []string) error {
	b.merges = make(map[[2]int32]merge, len(halves)/2)
	for i := 0; i+1 < len(halves); i += 2 {
		left, right, whole := b.vocab.id(halves[i]), b.vocab.id(halves[i+1]), b.vocab.id(halves[i]+halves[i+1])
		if left == noToken || right == noToken || whole == noToken {
			return fmt.Errorf("the merge of %q and %q needs a token that is not in the vocabulary", halves[i], halves[i+1])
		}
		b.merges[[2]int32{int32(left), int32(right)}] = merge{rank: uint32(i / 2), id: int32(whole)}
	}
	return nil
}

// splitMerges turns merges written as "left right" into what setMerges takes.
var splitMerges = tokenizerfile.SplitMerges

func (b *bpe) encode(out *tokens, word string) {
	if b.wholeWords {
		if id, ok := b.vocab.ids[word]; ok {
			out.add(id, 0, len(word))
			return
		}
	}
	m := newMerger(utf8.RuneCountInString(word))
	defer m.release()
	var sizes []int // of each slot in bytes, if offsets are wanted
	add := func(id, size int) {
		if m.add(id, 1); out.traces {
			sizes = append(sizes, size)
		}
	}
	afterUnknown := false
	for at, character := range characters(word) {
		id, known := b.vocab.ids[character]
		if b.suffix != "" && at+len(character) == len(word) {
			id, known = b.vocab.ids[character+b.suffix]
		}
		switch {
		case known:
			add(id, len(character))
		case b.fallback.hasBytes(character):
			known = true
			m.slots = slices.Grow(m.slots, len(word)-at)
			for i := range len(character) {
				add(b.fallback.bytes[character[i]], 1)
			}
		case b.fallback.unknown == noToken: // As in the tokenizers library, the word's later offsets do not count it.
		case !b.fuseUnknown || !afterUnknown:
			add(b.fallback.unknown, len(character))
		case out.traces:
			sizes[len(sizes)-1] += len(character)
		}
		afterUnknown = !known
	}
	out.ids = makeRoom(out.ids, m.merge(word, b.listed))
	start, end := 0, 0
	for s := range m.symbols() {
		for _, size := range sizes[min(s.start, len(sizes)):min(s.end, len(sizes))] {
			end += size
		}
		out.add(int(s.id), start, end)
		start = end
	}
}

func (b *bpe) listed(_ string, left, right symbol) (id int32, rank uint32) {
	if m, ok := b.merges[[2]int32{left.id, right.id}]; ok {
		return m.id, m.rank
	}
	return noToken, never
}

// scoredBPE is SentencePiece's byte-pair encoding, which has no list of merges: any two neighbours that spell a
// token merge, the best-scoring token first.
type scoredBPE struct {
	vocab    *vocab
	scores   []float64
	fallback fallback
}

func (b *scoredBPE) encode(out *tokens, word string) {
	m := newMerger(len(word)) // a slot for each byte
	defer m.release()
	for _, character := range characters(word) {
		m.add(b.vocab.id(character), len(character))
	}
	out.ids = makeRoom(out.ids, m.merge(word, b.spelt))
	for s := range m.symbols() {
		if s.id == noToken {
			b.fallback.encode(out, word, s.span)
		} else {
			out.add(int(s.id), s.start, s.end)
		}
	}
}

func (b *scoredBPE) spelt(word string, left, right symbol) (id int32, rank uint32) {
	if id, ok := b.vocab.ids[word[left.start:right.end]]; ok {
		return int32(id), rankOfScore(float32(b.scores[id]))
	}
	return noToken, never
}

// rankOfScore is the lower the higher the score is. A float's bits, but for the sign, are ordered as its magnitude.
func rankOfScore(score float32) uint32 {
	const zero = math.MaxInt32
	magnitude := math.Float32bits(score) & math.MaxInt32
	if score < 0 {
		return zero + magnitude
	}
	return zero - magnitude
}
