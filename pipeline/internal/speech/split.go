package speech

import "slices"

// A span is a segment's tokens, and its place among the window's samples.
type span struct {
	tokens     []int
	start, end int
}

// split cuts a window's tokens into segments, and says how many of its samples they account for. The rest are heard
// again in the next window.
func (r *Recognizer) split(tokens []int, samples []float32, ended bool) (spans []span, done int) {
	at := func(id int) int { return min((id-r.firstTimestamp)*timestampSamples, len(samples)) }
	for len(tokens) > 1 {
		length := slices.IndexFunc(tokens[1:], r.isTimestamp) + 2
		if length < 2 {
			break
		}
		spans = append(spans, span{tokens[:length:length], at(tokens[0]), at(tokens[length-1])})
		tokens = tokens[length:]
	}
	unfinished := len(tokens) > 0 // a segment opened and did not close
	if len(spans) == 0 && unfinished {
		spans, unfinished = []span{{tokens, at(tokens[0]), len(samples)}}, false
	}
	// What starts after the sound has ended is invented.
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.start == len(samples) })
	if len(spans) == 0 {
		return nil, len(samples)
	}
	if !unfinished {
		return spans, len(samples)
	}
	_ = ended
	return spans, min(max(spans[len(spans)-1].end, r.info.Frames*Hop/30), len(samples))
}
