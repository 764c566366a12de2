package speech

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/tokenizer"
)

// Word converts to pipeline.Word.
type Word struct {
	Text        string
	Start, End  time.Duration
	Probability float64
}

// A timedWord has its place among the window's samples.
type timedWord struct {
	text        string
	start, end  int
	probability float64
}

// In these languages a word is the fewest tokens that make whole characters.
var unspaced = []string{"ja", "lo", "my", "th", "yue", "zh"}

// writesSpaces reports whether the text for speech in a language has spaces between its words.
func (r *recording) writesSpaces(language string) bool {
	return r.request.Translate || !slices.Contains(unspaced, language)
}

// The marks that start a word of their own, and those of them that then join the next word or the one before.
const (
	asciiMarks   = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	openingMarks = `"'“¡¿([{-`
	closingMarks = `"'.。,，!！?？:：”)]}、`
)

// A piece is some text, with the places of its tokens among those of the window.
type piece struct {
	text   string
	places []int
}

func (p *piece) extend(next piece) {
	p.text, p.places = p.text+next.text, slices.Concat(p.places, next.places)
}

// timeWords gives each of an attempt's spans its words.
func (w *window) timeWords(a *attempt) {
	if len(a.spans) == 0 {
		return
	}
	ends, spaced := w.tokenEnds(a), w.writesSpaces(a.language)
	at := func(place int) int { return min(ends[max(place, 0)], a.done) } // the next window starts there
	for i, s := range a.spans {
		for _, p := range groupWords(w.characters(s), spaced) {
			word := timedWord{text: p.text, start: at(p.places[0] - 1), end: at(p.places[len(p.places)-1])}
			for _, place := range p.places {
				word.probability += math.Exp(a.logProbs[place]) / float64(len(p.places))
			}
			a.spans[i].words = append(a.spans[i].words, word)
		}
	}
}

// characters cuts a span's text between its tokens, except within a character.
func (r *Recognizer) characters(s span) (pieces []piece) {
	rest := r.text(s.tokens)
	var ids, places []int
	for i, id := range s.tokens {
		if id >= r.end {
			continue
		}
		ids, places = append(ids, id), append(places, s.first+i)
		if text := r.Tokenizer.Decode(ids, tokenizer.Continuation()); strings.HasPrefix(rest, text) {
			pieces, rest = append(pieces, piece{text, places}), rest[len(text):]
			ids, places = nil, nil
		}
	}
	if len(places) > 0 {
		pieces = append(pieces, piece{rest, places})
	}
	return pieces
}

// groupWords joins pieces into words, with their punctuation, as transformers does.
func groupWords(pieces []piece, spaced bool) []piece {
	if spaced {
		pieces = join(pieces, func(_, next string) bool {
			return !strings.HasPrefix(next, " ") && !strings.Contains(asciiMarks, strings.TrimSpace(next))
		})
	}
	pieces = join(pieces, func(before, _ string) bool {
		return strings.HasPrefix(before, " ") && strings.Contains(openingMarks, strings.TrimSpace(before))
	})
	return join(pieces, func(before, next string) bool {
		return !strings.HasSuffix(before, " ") && strings.Contains(closingMarks, next)
	})
}

// join makes one piece of neighbours that belong together.
func join(pieces []piece, together func(before, next string) bool) (joined []piece) {
	for i, p := range pieces {
		if i > 0 && together(pieces[i-1].text, p.text) {
			joined[len(joined)-1].extend(p)
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}
