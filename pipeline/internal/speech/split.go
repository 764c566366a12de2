package speech

import "slices"

// A span is a segment's tokens, and its place among the window's samples.
type span struct {
	tokens     []int
	start, end int
	first      int         // the place of its first token among the window's
	words      []timedWord // if they were asked for
}

// split cuts a window's tokens into segments, and says how many of the samples that it held they account for. The
// rest are heard again in the next window. The recording goes on after this window unless it is the last.
func (r *Recognizer) split(tokens []int, features []float32, held int, last bool) (spans []span, done int) {
	at := func(id int) int { return min((id-r.firstTimestamp)*timestampSamples, held) }
	first := 0
	for len(tokens) > 1 {
		length := slices.IndexFunc(tokens[1:], r.isTimestamp) + 2
		if length < 2 {
			break
		}
		spans = append(spans, span{tokens: tokens[:length:length], start: at(tokens[0]), end: at(tokens[length-1]), first: first})
		tokens, first = tokens[length:], first+length
	}
	unfinished := len(tokens) > 0 // a segment opened and did not close
	if unfinished && len(spans) == 0 {
		spans = []span{{tokens: tokens, start: at(tokens[0]), end: held}}
	}
	// What starts after the sound has ended is invented.
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.start == held })
	if len(spans) == 0 || last && !unfinished {
		return spans, held
	}
	margin := r.info.Frames * Hop / 30 // a second
	if n := len(spans); !last && !unfinished && n > 1 && spans[n-1].end > held-margin {
		spans = spans[:n-1] // the window's edge, rather than the speaker, may have ended it
	}
	done = min(max(spans[len(spans)-1].end, margin), held)
	// The model sometimes stops early, so a finished window is trusted past its last timestamp only if a pause follows.
	if after := done + margin; !unfinished && held-after >= longPause && r.pauseUntil(features, after, held) == held {
		done = held - leadIn
	}
	return spans, done
}

// doneBeforePause returns the samples that an attempt accounts for in a window that was cut at a pause: all, unless
// the model stopped before that pause.
func (w *window) doneBeforePause(a *attempt) int {
	margin, last := w.info.Frames*Hop/30, a.spans[len(a.spans)-1]
	after, unfinished := last.end+margin, w.text(a.tokens[last.first+len(last.tokens):]) != ""
	reached := after >= w.held-w.pause || w.pauseUntil(w.features, after, w.held) == w.held
	if reached && !unfinished || last.end >= w.held-w.pause {
		return w.held
	}
	return min(max(last.end, margin), w.held)
}
