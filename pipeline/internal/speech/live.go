package speech

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/wick/wick/pipeline/internal/live"
)

// Live sound gathers in a window, which the model hears again each time that it has grown. The words that have been
// committed open the decoder's answer, so it can only go on from them.
const (
	shortPause   = 64 * Hop       // ends a phrase; the least that shows as steady for six blocks
	settled      = 2 * SampleRate // of sound after a word, when more would not change it
	settledWords = 4              // that must follow it too, since it may be misdated

	// A word need not be heard twice if it is this probable, and one or two words follow it.
	sureProb, likelyProb = 0.95, 0.8
	// Below this, a word that is heard twice may still change with the words after it.
	doubtfulProb = 0.65
)

// A Listener is the [live.Listener] of one recording.
type Listener struct {
	*recording
	yield func(Segment) bool

	samples []float32 // the window
	held    int

	committed []liveWord // in the window
	pending   []liveWord // that the last pass heard after those
	restsFrom int        // where a pause began after the last word, or -1
	resumed   int        // where such a pause ended, if no word has been committed since, or -1
	leftOut   int        // samples before the window that gave no words, and have not been reported
}

// Listen returns a listener that passes each piece of text to yield, until that returns false.
func (r *Recognizer) Listen(request Request, yield func(Segment) bool) *Listener {
	samples := make([]float32, r.info.Frames*Hop)
	request.Beams = 1 // The model's own search would take too long.
	return &Listener{recording: r.newRecording(request), yield: yield, samples: samples, restsFrom: -1, resumed: -1}
}

// Room implements [live.Listener].
func (l *Listener) Room() int { return len(l.samples) - l.held }

// Hear implements [live.Listener].
func (l *Listener) Hear(ctx context.Context, samples []float32, flush bool) (err error) {
	l.held += copy(l.samples[l.held:], samples)
	for again := true; again && l.held > 0; {
		if again, err = l.step(ctx, flush); err != nil {
			return err
		}
	}
	if flush {
		l.drop(l.held)
		l.reportLeftOut()
	}
	if l.request.Progress != nil {
		l.request.Progress(l.at(l.held))
	}
	return nil
}

// step makes at most one pass of the model, and reports whether the window has moved to sound that needs another.
func (l *Listener) step(ctx context.Context, flush bool) (again bool, err error) {
	if l.held < shortPause && !flush && l.Room() > 0 {
		return false, nil
	}
	w := &window{recording: l.recording, features: l.extract(l.samples, l.held), held: l.held, last: flush}
	if skip, again := l.skipPause(w); skip {
		return again, nil
	}
	h, err := l.transcribeRest(ctx, w)
	if err != nil {
		return false, err
	}
	paused := l.held >= shortPause && w.isPauseFrom(l.held-shortPause)
	if h.verdict == looping && (flush || paused || l.Room() == 0) {
		return false, l.giveUp(w, h)
	}
	count := len(h.words)
	if !flush && !paused {
		count = l.countCertain(h)
	}
	for i := 0; paused && i < count; i++ {
		h.words[i].end = max(min(h.words[i].end, l.held-shortPause), l.done())
	}
	if err := l.commit(w, h, count); err != nil {
		return false, err
	}
	if from := l.restart(w, h, flush || paused); from > 0 {
		l.drop(from)
		return flush || paused, nil
	}
	if paused {
		l.restsFrom = l.held - shortPause
	}
	l.slide()
	return false, nil
}

// restart returns the sample from which the window must be heard afresh, or 0. The model sometimes stops early, above
// all at a pause, and goes on only in a window of which it has written nothing.
func (l *Listener) restart(w *window, h *hypothesis, isOver bool) int {
	const margin = SampleRate * 3 / 4 // by which a word's end may be misdated
	patience := 2 * settled
	if isOver {
		patience = margin + shortPause
	}
	switch done := l.done(); {
	case done == 0 || len(l.pending) > 0:
	case l.resumed >= 0 && (isOver || l.held-l.resumed >= SampleRate):
		return max(l.resumed-leadIn, done)
	case h.cut && isOver, l.held-done >= patience && !w.isPauseFrom(done+margin):
		return done
	}
	return 0
}

func (w *window) isPauseFrom(sample int) bool {
	isSilent := w.held-sample < shortPause && slices.Min(w.features) == slices.Max(w.features)
	return isSilent || w.pauseUntil(w.features, sample, w.held) == w.held
}

// skipPause spares the model a window that has nothing new but a pause, and drops one that is long.
func (l *Listener) skipPause(w *window) (skip, again bool) {
	from := l.restsFrom
	if l.restsFrom = -1; from < 0 && len(l.committed) > 0 {
		return false, false
	}
	from = max(from, 0)
	until := l.pauseUntil(w.features, from, l.held)
	if w.isPauseFrom(from) {
		until, l.restsFrom = l.held, from
	}
	rests := until == l.held
	if until-from >= longPause || rests && (from == 0 || l.Room() == 0) {
		l.reportLeftOut()
		l.drop(max(until-min(leadIn, len(l.samples)/8), 0))
		return true, !rests
	}
	if !rests && len(l.committed) > 0 {
		l.resumed = until
	}
	return rests, false
}

// countCertain returns how many of a pass's words can be committed while the speaker goes on.
func (l *Listener) countCertain(h *hypothesis) int {
	if h.verdict == looping {
		return 0
	}
	trusted := h.noSpeech <= l.noSpeechLimit()/2 && h.hasLanguage
	for i, word := range h.words {
		followed := i+1 < len(h.words) // so it was not cut off, and has its punctuation
		agreed := i < len(l.pending) && (l.pending[i].text == word.text || followed && isAlike(l.pending[i], word))
		sure := followed && word.prob >= sureProb || i+2 < len(h.words) && word.prob >= likelyProb
		wellFollowed := i+settledWords < len(h.words)
		switch {
		case trusted && (sure || agreed && (word.prob >= doubtfulProb || wellFollowed)):
		case word.end <= l.held-settled && (wellFollowed || agreed):
		case followed && l.Room() == 0 && i == 0:
		default:
			return i
		}
	}
	return len(h.words)
}

// isAlike ignores case and punctuation.
func isAlike(a, b liveWord) bool {
	isMark := func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSpace(r) }
	return strings.EqualFold(strings.TrimFunc(a.text, isMark), strings.TrimFunc(b.text, isMark))
}

// commit yields the first words of a pass, apart where the model put a timestamp between them.
func (l *Listener) commit(w *window, h *hypothesis, count int) error {
	words := h.words[:count]
	if l.pending = h.words[count:]; count > 0 {
		l.language, l.resumed = l.language.update(w.detected), -1
		l.reportLeftOut()
	}
	for len(words) > 0 {
		n := 1
		for n < len(words) && len(words[n].times) == 0 {
			n++
		}
		s := span{start: l.done(), end: words[n-1].end}
		if times := words[0].times; len(times) > 0 {
			s.start = min(max(times[len(times)-1], s.start), s.end)
		}
		s.tokens = l.tokensOf(words[:n])
		if !l.yield(l.segment(&h.attempt, s)) {
			return live.ErrStop
		}
		l.committed, words = append(l.committed, words[:n]...), words[n:]
	}
	return nil
}

// giveUp commits a loop, as a recording's window would, and keeps the next pass from going on with it.
func (l *Listener) giveUp(w *window, h *hypothesis) error {
	if l.request.Warn != nil {
		l.request.Warn(l.at(l.done()), l.at(l.held), reasons[looping])
	}
	err := l.commit(w, h, len(h.words))
	l.drop(l.held)
	return err
}

// done returns where the last committed word ends.
func (l *Listener) done() int {
	if len(l.committed) == 0 {
		return 0
	}
	return l.committed[len(l.committed)-1].end
}

// slide moves a window that is filling up. It keeps some of the committed words, so that the decoder finds its place
// by them, and a cut that is misdated loses or repeats nothing.
func (l *Listener) slide() {
	size := len(l.samples)
	keep := size / 6
	if len(l.committed) == 0 && l.held > 2*keep && (len(l.pending) == 0 || l.Room() == 0) {
		l.leftOut += l.held - keep
		l.drop(l.held - keep)
	}
	if len(l.committed) > 0 && l.held > 4*keep {
		l.drop(l.cutBefore(l.done() - keep))
	}
	for len(l.tokensOf(l.committed)) > l.info.ContextLength/4 {
		l.drop(l.cutBefore(l.done() - keep))
	}
	if l.Room() == 0 {
		l.drop(size / 30)
	}
}

// cutBefore returns the end of a committed word: at best that of a segment, and not after the given sample.
func (l *Listener) cutBefore(limit int) int {
	cut, isSegmentEnd := l.done(), false
	for i, word := range l.committed[:len(l.committed)-1] {
		endsSegment := len(l.committed[i+1].times) > 0 && word.end >= limit/2
		if word.end > 0 && word.end <= limit && (endsSegment || !isSegmentEnd) {
			cut, isSegmentEnd = word.end, endsSegment
		}
	}
	return cut
}

// drop moves the window on, and forgets the committed words that end in what it leaves behind.
func (l *Listener) drop(samples int) {
	gone := 0
	for gone < len(l.committed) && (l.committed[gone].end <= samples || samples == l.held) {
		gone++
	}
	l.remember(&attempt{spans: []span{{tokens: l.tokensOf(l.committed[:gone])}}})
	l.committed = slices.Delete(l.committed, 0, gone)
	for i := range l.committed {
		l.committed[i].shift(samples, i == 0)
	}
	if len(l.committed) == 0 {
		l.pending = nil
	}
	l.restsFrom, l.resumed = max(l.restsFrom-samples, -1), -1
	l.held = copy(l.samples, l.samples[samples:l.held])
	l.offset += int64(samples)
}

func (l *Listener) reportLeftOut() {
	if l.leftOut > 0 && l.request.Warn != nil {
		l.request.Warn(l.at(-l.leftOut), l.at(0), reasons[speechless])
	}
	l.leftOut = 0
}
