package tokenizer

import (
	"fmt"
	"strings"
)

// bpe is byte-pair encoding by a ranked list of merges.
type bpe struct {
	vocab       *vocab
	merges      map[[2]int32]merge
	fallback    fallback
	fuseUnknown bool // a run of unknown characters is one token
	wholeWords  bool // a word that is in the vocabulary skips the merges
}

type merge struct{ rank, id int32 }

// setMerges takes the merges in rank order, as left and right tokens by turns.
func (b *bpe) setMerges(halves []string) error {
	b.merges = make(map[[2]int32]merge, len(halves)/2)
	for i := 0; i+1 < len(halves); i += 2 {
		left, right, whole := b.vocab.id(halves[i]), b.vocab.id(halves[i+1]), b.vocab.id(halves[i]+halves[i+1])
		if left == noToken || right == noToken || whole == noToken {
			return fmt.Errorf("the merge of %q and %q needs a token that is not in the vocabulary", halves[i], halves[i+1])
		}
		b.merges[[2]int32{int32(left), int32(right)}] = merge{rank: int32(i / 2), id: int32(whole)}
	}
	return nil
}

// splitMerges turns merges written as "left right" into what setMerges takes.
func splitMerges(merges []string) ([]string, error) {
	halves := make([]string, 0, 2*len(merges))
	for _, m := range merges {
		left, right, ok := strings.Cut(m, " ")
		if !ok {
			return nil, fmt.Errorf("the merge %q is not two tokens", m)
		}
		halves = append(halves, left, right)
	}
	return halves, nil
}

func (b *bpe) appendIDs(ids []int, word string) []int {
	if b.wholeWords {
		if id, ok := b.vocab.ids[word]; ok {
			return append(ids, id)
		}
	}
	m := newMerger()
	defer m.release()
	afterUnknown := false
	for at, character := range characters(word) {
		id, known := b.vocab.ids[character]
		switch {
		case known:
			m.add(id, at, at+len(character))
		case b.fallback.hasBytes(character):
			known = true
			for i := at; i < at+len(character); i++ {
				m.add(b.fallback.bytes[word[i]], i, i+1)
			}
		case b.fallback.unknown != noToken && (!b.fuseUnknown || !afterUnknown):
			m.add(b.fallback.unknown, at, at+len(character))
		}
		afterUnknown = !known
	}
	for _, s := range m.merge(word, b.listed) {
		ids = append(ids, s.id)
	}
	return ids
}

func (b *bpe) listed(_ string, left, right *symbol) (id int, rank float64, ok bool) {
	m, ok := b.merges[[2]int32{int32(left.id), int32(right.id)}]
	return int(m.id), float64(m.rank), ok
}

// scoredBPE is SentencePiece's byte-pair encoding, which has no list of merges: any two neighbours that spell a
// token merge, the best-scoring token first.
type scoredBPE struct {
	vocab    *vocab
	scores   []float64
	fallback fallback
}

func (b *scoredBPE) appendIDs(ids []int, word string) []int {
	m := newMerger()
	defer m.release()
	for at, character := range characters(word) {
		m.add(b.vocab.id(character), at, at+len(character))
	}
	for _, s := range m.merge(word, b.spelt) {
		if s.id == noToken {
			ids = b.fallback.appendIDs(ids, word[s.start:s.end])
		} else {
			ids = append(ids, s.id)
		}
	}
	return ids
}

func (b *scoredBPE) spelt(word string, left, right *symbol) (id int, rank float64, ok bool) {
	if id, ok = b.vocab.ids[word[left.start:right.end]]; !ok {
		return noToken, 0, false
	}
	return id, -b.scores[id], true
}
