package speech

import (
	"math"
	"slices"
)

// timestampRules is the constraint on the tokens of one attempt.
type timestampRules struct {
	*Recognizer
	written []int
	masked  []float32 // the logits that the latest token was chosen from
}

// Advance notes a token.
func (t *timestampRules) Advance(id int) { t.written = append(t.written, id) }

// Mask forbids the tokens that cannot follow those written, as transformers does. Each segment is a timestamp, text
// and a timestamp, and time never runs backwards.
func (t *timestampRules) Mask(logits []float32) {
	t.masked = logits
	v, written := t.vocabulary, t.written
	words, times := logits[:v.firstTimestamp], logits[v.firstTimestamp:]
	words[v.firstTimestamp-1] = never // <|notimestamps|>

	n := len(written)
	switch {
	case n == 0:
		forbid(words)
		forbid(times[min(valueOr(t.Rules.MaxInitialTimestamp, len(times)), len(times)-1)+1:])
	case !v.isTimestamp(written[n-1]): // within a segment, which must not be empty
		for _, id := range slices.Backward(written) {
			if v.isTimestamp(id) {
				forbid(times[:id-v.firstTimestamp+1])
				break
			}
		}
	case n == 1 || v.isTimestamp(written[n-2]): // a segment has opened
		forbid(times)
	default: // a segment has closed
		forbid(words[:v.end])
		forbid(times[:written[n-1]-v.firstTimestamp])
	}

	// Neighbouring timestamps split their probability, so they compete with text as one.
	if valueOr(t.Rules.SumTimestamps, true) && logSumExp(times) > float64(largest(words)) {
		forbid(words)
	}
}

var never = float32(math.Inf(-1))

func forbid(logits []float32) {
	for i := range logits {
		logits[i] = never
	}
}

// largest ignores NaN, which makes it several times as fast as slices.Max.
func largest(logits []float32) float32 {
	top := never
	for _, v := range logits {
		if v > top {
			top = v
		}
	}
	return top
}

func logSumExp(logits []float32) float64 {
	const negligible = 20 // even 50,000 such terms add only 1e-4
	top, sum := largest(logits), 0.0
	for _, v := range logits {
		if v > top-negligible {
			sum += math.Exp(float64(v - top))
		}
	}
	return float64(top) + math.Log(sum)
}
