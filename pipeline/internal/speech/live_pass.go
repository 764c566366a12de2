package speech

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tensor"
)

// A liveWord is a word that a pass has heard. Its times are samples of the window.
type liveWord struct {
	text   string
	times  []int // of the timestamps before it, if it opens a segment
	tokens []int
	end    int     // roughly, unless a timestamp follows
	prob   float64 // of its least likely token
}

// shift dates a word from a later start of the window. The first word must open a segment, and close none.
func (w *liveWord) shift(samples int, first bool) {
	if first {
		w.times = slices.Concat([]int{0}, w.times)[len(w.times):]
	}
	for i, at := range w.times {
		w.times[i] = max(at-samples, 0)
	}
	w.end -= samples
}

func (r *Recognizer) tokensOf(words []liveWord) (tokens []int) {
	for _, word := range words {
		for _, at := range word.times {
			tokens = append(tokens, min(r.firstTimestamp+at/timestampSamples, r.info.VocabSize-1))
		}
		tokens = append(tokens, word.tokens...)
	}
	return tokens
}

// A hypothesis is what one pass hears after the committed words.
type hypothesis struct {
	attempt
	// likeliestTimes holds, for each token and any end token, the time that the model would have written instead.
	likeliestTimes []int
	words          []liveWord
	hasLanguage    bool // it is settled
}

// transcribeRest encodes the window, and decodes it at each temperature in turn until the text is no loop.
func (l *Listener) transcribeRest(ctx context.Context, w *window) (h *hypothesis, err error) {
	if err := l.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.slots.Release(1)
	w.cache, w.prefix, w.detected = nn.NewCache(w.KVDType), l.tokensOf(l.committed), l.language
	defer w.cache.Reset()

	err = tensor.Try(w.encode)
	if err == nil && (len(w.prefix) == 0 || l.language.weight < settledWeight) {
		err = l.detectLanguages(ctx, []*window{w})
	}
	language := l.language.update(w.detected)
	for _, temperature := range l.request.Temperatures {
		if err != nil || h != nil && h.verdict != looping {
			break
		}
		h = &hypothesis{attempt: attempt{language: language.code, temperature: temperature}}
		h.hasLanguage = language.weight >= settledWeight
		err = l.decodeRest(ctx, w, h)
	}
	return h, err
}

// decodeRest completes a hypothesis whose language and temperature are set.
func (l *Listener) decodeRest(ctx context.Context, w *window, h *hypothesis) error {
	speakable := maxTokenRate * (l.held - l.done() + settled) / SampleRate
	job := w.decodeJob(&h.attempt)
	next := job.Next
	job.Next = func(logits []float32) (id int, done bool, err error) {
		if id, done, err = next(logits); len(h.likeliestTimes) < len(h.logProbs) {
			h.likeliestTimes = append(h.likeliestTimes, l.likeliestTime(logits))
		}
		return id, done || len(h.tokens) >= speakable, err
	}
	if err := l.completeAll(ctx, []*window{w}, []schedule.Job{job}); err != nil {
		return err
	}

	h.compression, h.words = compression([]byte(l.text(h.tokens))), l.wordsOf(h)
	switch {
	case len(w.prefix) == 0 && (w.holdsNoSpeech(&h.attempt) || l.isStockPhrase(h)):
		h.verdict, h.words = speechless, nil
	case len(h.tokens) >= speakable, l.crams(span{tokens: h.tokens, start: l.done(), end: l.held}):
		h.verdict = looping
	}
	return nil
}

// isStockPhrase recognises the "Thank you." that Whisper makes of a few seconds of music or noise: likely as a whole,
// but only once its first word has been guessed.
func (l *Listener) isStockPhrase(h *hypothesis) bool {
	return h.noSpeech > l.noSpeechLimit() && len(h.words) > 0 && len(h.words) <= 5 && h.words[0].prob < 0.25
}

// likeliestTime returns the sample of the likeliest timestamp. After a word it is mostly near that word's end, even
// where the model would never write one. It may be far off, and a word that is dated too late does the less harm.
func (l *Listener) likeliestTime(logits []float32) int {
	times := logits[l.firstTimestamp:]
	return max(slices.Index(times, largest(times)), 0) * timestampSamples
}

func (l *Listener) wordsOf(h *hypothesis) (words []liveWord) {
	spaced := l.writesSpaces(h.language)
	end, times := l.done(), []int(nil)
	for first := 0; first < len(h.tokens); {
		if id := h.tokens[first]; l.isTimestamp(id) {
			times, first = append(times, (id-l.firstTimestamp)*timestampSamples), first+1
			end = min(end, max(times[0], l.done())) // A timestamp that is written outweighs the guesses before it.
			for i := range words {
				words[i].end = min(words[i].end, end)
			}
			continue
		}
		if len(times) > 0 && times[len(times)-1] >= l.held {
			break // What starts after the sound has ended is invented.
		}
		text := h.tokens[first:]
		if length := slices.IndexFunc(text, l.isTimestamp); length >= 0 {
			text = text[:length]
		}
		pieces := groupWords(l.characters(span{tokens: text, first: first}), spaced)
		for _, p := range join(pieces, func(_, next string) bool { return spaced && !strings.HasPrefix(next, " ") }) {
			word := liveWord{text: p.text, times: times, end: l.held, prob: 1}
			for _, place := range p.places {
				word.tokens = append(word.tokens, h.tokens[place])
				word.prob = min(word.prob, math.Exp(h.logProbs[place]))
			}
			if after := p.places[len(p.places)-1] + 1; after < len(h.likeliestTimes) {
				word.end = min(max(h.likeliestTimes[after], end), l.held)
			}
			words, end, times = append(words, word), word.end, nil
		}
		first += len(text)
	}
	if !slices.ContainsFunc(words, func(w liveWord) bool { return strings.TrimSpace(w.text) != "" }) {
		return nil
	}
	return words
}
