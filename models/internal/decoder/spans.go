package decoder

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// MaskSpans returns the ids of a step's tokens, with the given one wherever a span stands in for the token.
func MaskSpans(ids *tensor.Tensor, step *nn.Step, id int) []int {
	masked, row := tensor.ToSlice[int](ids), 0
	for _, seq := range step.Sequences() {
		start := 0
		if seq.Cache != nil {
			start = seq.Cache.Len() - seq.Tokens
		}
		if seq.Inputs != nil {
			for _, span := range seq.Inputs.Spans {
				end := min(span.Start+span.Embeddings.Dim(0), start+seq.Tokens)
				for token := max(span.Start, start); token < end; token++ {
					masked[row+token-start] = id
				}
			}
		}
		row += seq.Tokens
	}
	return masked
}
