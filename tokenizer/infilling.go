package tokenizer

import (
	"slices"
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
func (t *Tokenizer) encodeLone(text string, s encodeSettings) []int {
	f := t.infilling
	if f.gap == "" || s.specialAsText || strings.Count(text, f.gap) != 1 {
		return t.encodeText(text, s)
	}
	before, after, _ := strings.Cut(text, f.gap)
	if after == "" {
		return t.encodeText(before, s)
	}
	return slices.Concat(
		[]int{f.prefix}, t.encodeText(" "+before, s), []int{f.suffix}, t.encodeText(after, s), []int{f.middle})
}
