package schedule

import "testing"

func TestPaddingLeavesFewSizesAndAddsLittle(t *testing.T) {
	const batch = 16
	sizes := map[[2]int]bool{}
	for tokens := 1; tokens <= chunkAlone+batch; tokens++ {
		for outputs := range min(tokens, batch) + 1 {
			paddedTokens, paddedOutputs := paddedSizes(tokens, outputs)
			extra, extraOutputs := paddedTokens-tokens, paddedOutputs-outputs
			if extraOutputs < 0 || extraOutputs >= fewRows || extra < extraOutputs || extra >= tileRows+fewRows {
				t.Fatalf("%d tokens with %d outputs become %d with %d", tokens, outputs, paddedTokens, paddedOutputs)
			}
			sizes[[2]int{paddedTokens, paddedOutputs}] = true
		}
	}
	if len(sizes) > 128 {
		t.Errorf("steps come in %d sizes, more than a GPU keeps graphs for", len(sizes))
	}
}
