package pipeline

import (
	"bytes"

	"github.com/wick/wick/pipeline/internal/schedule"
)

// Draft speeds up a [Generator] with a smaller one of the same tokenizer, whose guesses it checks several to a step.
// How many adapts to how often they are right and to what they cost. Each token is still chosen from the model's own
// logits, so answers do not change beyond rounding. The draft stays yours to close, after the generator.
func Draft(draft *Generator) Option { return func(o *options) { o.draft = draft } }

// drafter returns the scheduler's part of the Draft option, or nil.
func (g *Generator) drafter() (*schedule.Drafter, error) {
	draft := g.options.draft
	if draft == nil {
		return nil, nil
	}
	if g.HasEncoder() || draft.HasEncoder() {
		return nil, invalid("an encoder-decoder can neither take a draft model nor be one")
	}
	// The sizes of one family differ in a few special tokens at the end.
	const mostApart = 128
	ours, theirs := g.tokenizer, draft.tokenizer
	if max(ours.Size(), theirs.Size())-min(ours.Size(), theirs.Size()) > mostApart {
		return nil, invalid("the draft model has %d tokens, and the model %d: choose a draft of the same family", theirs.Size(), ours.Size())
	}
	for id := range min(ours.Size(), theirs.Size()) {
		if !ours.IsSpecial(id) && !theirs.IsSpecial(id) && !bytes.Equal(ours.TokenBytes(id), theirs.TokenBytes(id)) {
			return nil, invalid("token %d is %q in the draft model, and %q in the model: choose a draft of the same family",
				id, theirs.Token(id), ours.Token(id))
		}
	}
	drafter := &schedule.Drafter{Model: draft.model, Device: draft.Device()}
	if g.Device().IsCPU() && draft.Device().IsCPU() {
		drafter.Device = g.Device() // Two sets of threads would spin against each other.
	}
	return drafter, nil
}
