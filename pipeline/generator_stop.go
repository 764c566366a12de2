package pipeline

import (
	"strings"

	"github.com/wick/wick/tokenizer"
)

// stopper cuts a text that arrives in pieces at the first of some stop texts.
type stopper struct {
	stops []string
	held  string // the end of the text so far, which may be the start of a stop
	given int    // how much of that belongs to the prompt
	found string // the stop that cut the text
}

// stopperAfter returns a stopper whose stops may begin in the prompt, as transformers' stop_strings may.
func stopperAfter(tok *tokenizer.Tokenizer, prompt []int, stops []string) stopper {
	longest := 0
	for _, stop := range stops {
		longest = max(longest, len(stop))
	}
	tail := tok.Decode(prompt[max(0, len(prompt)-longest):], tokenizer.Continuation())
	return stopper{stops: stops, held: tail, given: len(tail)}
}

// pass takes the next piece, and returns the text that can no longer be part of a stop.
func (s *stopper) pass(piece string, last bool) (text string, stopped bool) {
	text = s.held + piece
	cut := len(text)
	for _, stop := range s.stops {
		from := max(0, s.given-len(stop)+1)
		if at := strings.Index(text[from:], stop); at >= 0 && from+at < cut {
			cut, stopped, s.found = from+at, true, stop
		}
	}
	if !stopped && !last {
		for _, stop := range s.stops {
			for at := max(0, len(text)-len(stop)+1); at < cut; at++ {
				if strings.HasPrefix(stop, text[at:]) {
					cut = at
				}
			}
		}
	}
	begin := min(s.given, cut)
	s.held, s.given = text[cut:], s.given-begin
	return text[begin:cut], stopped
}
