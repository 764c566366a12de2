package pipeline

import (
	"slices"

	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/schedule"
)

// HasEncoder reports whether the model is a [models.EncoderDecoder], such as T5 or BART. Its encoder reads the prompt,
// and the answer is a text of its own: a translation or a summary, and not the prompt's continuation.
func (g *Generator) HasEncoder() bool {
	_, ok := g.model.(models.EncoderDecoder)
	return ok && g.info.MemoryWidth > 0
}

// startOf divides a prompt between the model's encoder, if it has one, and its decoder. A prompt that brings a memory
// is all the decoder's.
func (g *Generator) startOf(p Input, ids []int, r *request) (from start, err error) {
	from = start{ids: ids, startsText: p.kind == chatPrompt && !r.chat.ContinueFinalMessage}
	if g.HasEncoder() && p.memory == nil {
		if len(p.inputs.Spans)+len(p.inputs.Positions) > 0 {
			return from, invalid("the model's encoder takes no spans or positions")
		}
		from = g.sourceStart(ids)
		err = g.checkIDs(slices.Values(from.ids))
	} else {
		from.inputs, err = g.takeInputs(p, len(ids))
	}
	if err == nil {
		from.maxTokens, err = r.answerLimit(len(from.ids), g.info.ContextLength)
	}
	return from, err
}

func (g *Generator) sourceStart(source []int) start {
	first := valueOr(g.defaults.DecoderStart, g.info.StartID)
	return start{ids: []int{first}, source: source, inputs: schedule.SourceInputs(source), startsText: true}
}

// prompt returns the ids that the caller gave.
func (s start) prompt() []int {
	if s.source != nil {
		return s.source
	}
	return s.ids
}
