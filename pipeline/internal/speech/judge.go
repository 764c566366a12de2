package speech

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// The thresholds of the Whisper paper, which a model's rules may replace.
const (
	minLogProb     = -1.0 // text that is less likely on average is a guess
	maxCompression = 2.4  // text that compresses better repeats itself
	maxNoSpeech    = 0.6
)

// Whisper gives its best language about 0.2 for tones and music, and over 0.6 for speech, even when it mishears it.
const minLanguageProb = 0.4

// Nobody says more than this in a second. Conversation in English has about 4 tokens and 15 characters.
const maxTokenRate, maxCharacterRate = 15, 35

// A verdict says what an attempt is worth, from the best to the worst.
type verdict int

const (
	accepted   verdict = iota
	looping            // likely, but more than the sound can hold
	improbable         // a guess, whether or not it repeats
	speechless         // invented for sound in which nobody speaks
)

// reasons words the verdicts of the windows that are given up.
var reasons = map[verdict]string{
	looping:    "the model repeated itself at every temperature, so the text may be invented or incomplete",
	improbable: "the model was guessing at every temperature, so the text may be wrong",
	speechless: "the model heard no speech in the sound, so it is left out",
}

// An attempt is one reading of a window.
type attempt struct {
	tokens      []int // without the end token
	cut         bool  // it was stopped before the model ended it
	language    string
	temperature float64
	logProbs    []float64 // of each token, and of any end token
	logProb     float64   // their mean
	compression float64
	noSpeech    float64 // the model's probability that nobody speaks

	spans   []span // the segments that it gives
	done    int    // the samples that they account for
	verdict verdict
}

// beats ranks attempts that failed. A loop only grows likelier as it goes on, so the earlier of two stays.
func (a *attempt) beats(b *attempt) bool {
	if a.verdict == improbable && b.verdict == improbable {
		return a.logProb > b.logProb
	}
	return a.verdict < b.verdict
}

// isClick recognises the word or two that Whisper confidently makes of a click.
func (a *attempt) isClick() bool { return a.noSpeech > 0.9 && len(a.tokens) <= 5 }

func (r *Recognizer) guesses(a *attempt) bool {
	return a.logProb < valueOr(r.Rules.MinLogProb, minLogProb)
}

func (r *Recognizer) noSpeechLimit() float64 { return valueOr(r.Rules.MaxNoSpeech, maxNoSpeech) }

// judge weighs the text of an attempt at a window in which somebody speaks.
func (w *window) judge(a *attempt) verdict {
	switch {
	case w.guesses(a):
		return improbable
	case w.loops(a):
		return looping
	}
	return accepted
}

// holdsNoSpeech decides from the first attempt. The no-speech token alone is high for some speech too, so the text
// or the language must be in doubt as well.
func (w *window) holdsNoSpeech(a *attempt) bool {
	guessed := w.guesses(a)
	if a.isClick() || guessed && a.noSpeech > w.noSpeechLimit() {
		return true
	}
	if w.detected.prob >= minLanguageProb {
		return false
	}
	if guessed || w.repeats(a.tokens) {
		return a.noSpeech > w.noSpeechLimit()/2
	}
	// A word or two are too little to tell a language by, so the sound must go on for a third of the window.
	third := w.info.Frames * Hop / 3
	goesOn := w.held-third >= longPause && w.pauseUntil(w.features, third, w.held) < w.held
	return goesOn && a.noSpeech > w.noSpeechLimit()
}

// loops tells a decoder that is stuck from a speaker who repeats: the text has no end, or more of it comes than the
// sound can hold. Only the segments that are kept count, because the rest are heard again.
func (w *window) loops(a *attempt) bool {
	if len(a.spans) == 0 {
		return false
	}
	whole := span{start: a.spans[0].start, end: a.spans[len(a.spans)-1].end}
	for _, s := range a.spans {
		whole.tokens = append(whole.tokens, s.tokens...)
	}
	endless := a.cut && !w.isTimestamp(whole.tokens[len(whole.tokens)-1])
	// A model of one language cannot vouch for speech by recognising the language.
	unvouched := len(w.languages) == 0 && a.noSpeech > w.noSpeechLimit()
	if w.repeats(whole.tokens) && (endless || unvouched || w.repeatsUnheard(a.spans)) {
		return true
	}
	return w.crams(whole) || slices.ContainsFunc(a.spans, w.crams)
}

// crams reports whether a span repeats itself faster than anyone speaks.
func (r *Recognizer) crams(s span) bool {
	seconds := float64(s.end-s.start) / SampleRate
	tokens, characters := len(s.tokens), utf8.RuneCountInString(r.text(s.tokens))
	tooFast := float64(tokens) > maxTokenRate*seconds || float64(characters) > maxCharacterRate*seconds
	return tooFast && r.repeats(s.tokens)
}

// isStuck reports whether the segment being written is far more repetitive than speech.
func (r *Recognizer) isStuck(tokens []int) bool {
	start := len(tokens)
	for start > 0 && !r.isTimestamp(tokens[start-1]) {
		start--
	}
	return compression([]byte(r.text(tokens[start:]))) > 2*maxCompression
}

func (r *Recognizer) repeats(tokens []int) bool {
	if r.Rules.MaxCompression == nil {
		return compression([]byte(r.text(tokens))) > maxCompression
	}
	// transformers compresses the ids, each in as many bytes as the vocabulary's size takes.
	width := (bits.Len(uint(r.info.VocabSize)) + 7) / 8
	var ids []byte
	for _, id := range tokens {
		ids = binary.LittleEndian.AppendUint64(ids, uint64(id))[:len(ids)+width]
	}
	return compression(ids) > *r.Rules.MaxCompression
}

// compression returns the factor by which zlib shrinks data.
func compression(data []byte) float64 {
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = z.Write(data) // A bytes.Buffer cannot fail.
	_ = z.Close()
	return float64(len(data)) / float64(packed.Len())
}
