package pipeline

import "strings"

// stopper cuts a text that arrives in pieces at the first of some stop texts.
type stopper struct {
	stops []string
	held  string // the end of the text so far, which may be the start of a stop
}

// pass takes the next piece, and returns the text that can no longer be part of a stop.
func (s *stopper) pass(piece string, last bool) (text string, stopped bool) {
	text = s.held + piece
	cut := len(text)
	for _, stop := range s.stops {
		if at := strings.Index(text, stop); at >= 0 {
			cut, stopped = min(cut, at), true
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
	s.held = text[cut:]
	return text[:cut], stopped
}
