package generate

import (
	"context"

	"github.com/wick/wick/pipeline"
)

// Parts calls each with the answers: piece by piece for a stream, and otherwise whole, as each finishes. A whole
// answer's Pieces are only those that have log-probabilities or calls, and the last. size is what the response holds
// besides.
func (r *Run) Parts(
	ctx context.Context, stream bool, size Size, each func(index int, part pipeline.Answer) error,
) error {
	wholes := make([]whole, len(r.prompts)*max(r.request.Answers, 1))
	for piece, err := range r.Pieces(ctx) {
		if err != nil {
			return err
		}
		part := pipeline.Answer{Text: piece.Text, Reasoning: piece.Reasoning, Pieces: []pipeline.Piece{piece}}
		if piece.Finish != nil {
			part.Finish = *piece.Finish
		}
		if !stream {
			w := &wholes[piece.Index]
			if err := size.Add(w.add(piece, r.request.LogProbs != nil)); err != nil {
				return err
			}
			if piece.Finish == nil {
				continue
			}
			part, *w = w.answer(), whole{}
		}
		if err := each(piece.Index, part); err != nil {
			return err
		}
	}
	return nil
}

// A whole is an answer so far.
type whole struct {
	text, thoughts []byte
	pieces         []pipeline.Piece
}

// add keeps what the answer needs of a piece, and returns how much that is.
func (w *whole) add(piece pipeline.Piece, scored bool) (text, entries int) {
	w.text, w.thoughts = append(w.text, piece.Text...), append(w.thoughts, piece.Reasoning...)
	if scored || len(piece.ToolCalls) > 0 || piece.Finish != nil {
		w.pieces, entries = append(w.pieces, piece), 1+len(piece.Top)
	}
	return len(piece.Text) + len(piece.Reasoning), entries
}

func (w *whole) answer() pipeline.Answer {
	answer, _ := pipeline.Collect(func(yield func(pipeline.Piece, error) bool) { // It yields no error.
		for _, piece := range w.pieces {
			if !yield(piece, nil) {
				return
			}
		}
	})
	answer.Text, answer.Reasoning = string(w.text), string(w.thoughts)
	return answer
}
