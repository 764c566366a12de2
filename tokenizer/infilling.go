package tokenizer

import (
	"strings"

	"github.com/wick/wick/internal/tokenizerfile"
)

// infilling rearranges a text that has a gap, so that Code Llama writes what belongs there.
type infilling struct {
	gap                    string // marks the place; "" if the tokenizer does not infill
	prefix, suffix, middle int    // the ids that announce the text before the gap, the text after it, and the answer
}

func (t *Tokenizer) setUpInfilling(tokens *tokenizerfile.Infilling) {
	if tokens == nil {
		return
	}
	prefix, hasPrefix := t.ID(tokens.Prefix)
	suffix, hasSuffix := t.ID(tokens.Suffix)
	middle, hasMiddle := t.ID(tokens.Middle)
	if hasPrefix && hasSuffix && hasMiddle {
		t.infilling = infilling{gap: tokens.Gap, prefix: prefix, suffix: suffix, middle: middle}
	}
}

// encodeLone encodes a text that is not one of a pair. Only such a text may have a gap, and only one.
func (t *Tokenizer) encodeLone(text string, s encodeSettings) tokens {
	f := t.infilling
	if f.gap == "" || s.specialAsText || strings.Count(text, f.gap) != 1 {
		return t.encodeText(text, s)
	}
	before, after, _ := strings.Cut(text, f.gap)
	if after == "" {
		return t.encodeText(before, s)
	}
	out, gapEnd := tokens{traces: s.offsets}, len(text)-len(after)
	out.addMarker(f.prefix, span{})
	out.addShifted(t.encodeText(" "+before, s), -1)
	out.addMarker(f.suffix, span{len(before), gapEnd})
	out.addShifted(t.encodeText(after, s), gapEnd)
	out.addMarker(f.middle, span{len(text), len(text)})
	return out
}

func (t *tokens) addMarker(id int, place span) {
	marker := tokens{traces: t.traces, words: 1}
	marker.add(id, place.start, place.end)
	t.addShifted(marker, 0)
}

// addShifted appends the tokens of a part of the text, whose offsets count from the given byte.
func (t *tokens) addShifted(part tokens, start int) {
	t.ids = append(t.ids, part.ids...)
	for _, o := range part.offsets {
		t.offsets = append(t.offsets, Offset{Start: max(start+o.Start, 0), End: start + o.End, Word: t.words + o.Word})
	}
	t.words += part.words
}
