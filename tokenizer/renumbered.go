package tokenizer

import (
	"cmp"

	"github.com/wick/wick/internal/tokenizerfile"
)

// renumbered is Marian's model: SentencePiece cuts a word into pieces, and another vocabulary gives their ids. That
// one has the target language's pieces too, and may lack some of these.
type renumbered struct {
	pieces  *unigram
	vocab   *vocab
	unknown int
}

func newRenumbered(pieces []tokenizerfile.Entry, v *vocab, unknown int) (m *renumbered, err error) {
	own, scores := newVocab(len(pieces)), make([]float64, len(pieces))
	for id, piece := range pieces {
		scores[id], err = piece.Score, cmp.Or(err, own.add(piece.Token, id))
	}
	return &renumbered{newUnigram(own, scores, newFallback(own, false, len(pieces))), v, unknown}, err
}

func (m *renumbered) encode(out *tokens, word string) {
	cut := tokens{traces: true}
	m.pieces.encode(&cut, word)
	for _, at := range cut.offsets {
		id, ok := m.vocab.ids[word[at.Start:at.End]]
		if !ok {
			id = m.unknown
		}
		out.add(id, at.Start, at.End)
	}
}
