package pipeline

import (
	"regexp"
	"strings"

	"github.com/wick/wick/pipeline/internal/thought"
	"github.com/wick/wick/pipeline/internal/toolcall"
	"github.com/wick/wick/tokenizer"
)

// A scribe turns the tokens of one answer into text, and sorts that into thoughts, calls and the rest.
type scribe struct {
	request  *request
	decoder  *tokenizer.Decoder
	thoughts thought.Splitter
	calls    *toolcall.Parser // or nil

	modelStopper, stopper stopper
}

func (g *Generator) newScribe(r *request, from start) scribe {
	decoding := []tokenizer.DecodeOption{tokenizer.SkipSpecialTokens()}
	if !from.startsText || r.textRule != nil { // The mask counts a first token's space too.
		decoding = append(decoding, tokenizer.Continuation())
	}
	s := scribe{
		request: r, decoder: g.tokenizer.NewDecoder(decoding...), thoughts: from.splitter,
		modelStopper: stopperAfter(g.tokenizer, from.ids, r.modelStops), stopper: stopper{stops: r.stops},
	}
	if r.calls != nil {
		s.calls = new(*r.calls)
	}
	return s
}

// write fills in the piece of a token. The reason says why the answer ends there, if it does, and write corrects it.
func (s *scribe) write(piece *Piece, isStop bool, reason FinishReason) FinishReason {
	r := s.request
	var text, tag string
	if !isStop {
		text, tag = s.decoder.Next(piece.Token.ID), r.markers[piece.Token.ID]
	}
	if reason != "" || tag != "" {
		text += s.decoder.Flush()
	}
	stop := func(at *stopper, text string) string {
		text, stopped := at.pass(text, reason != "")
		if stopped {
			reason = FinishStop
		}
		return text
	}
	if !r.splitThoughts && !r.bound() && s.calls == nil { // The splitter only counts.
		s.thoughts.Feed(text+tag, reason != "")
		piece.Text = stop(&s.stopper, stop(&s.modelStopper, text))
		return reason
	}

	var before string // the thoughts, if they stay in the text
	if text = stop(&s.modelStopper, text+tag); r.splitThoughts {
		piece.Reasoning, text = s.thoughts.Feed(text, reason != "")
		text = stop(&s.stopper, text)
	} else {
		text = stop(&s.stopper, text)
		before, text = s.thoughts.Feed(text, reason != "")
		for _, tag := range r.thoughtMarkers {
			before = strings.ReplaceAll(before, tag, "")
		}
	}
	if piece.Text = text; s.calls != nil {
		reason = extractCalls(s.calls, piece, reason)
	}
	piece.Text = before + piece.Text
	return reason
}

var tagPattern = regexp.MustCompile(`<[^<>]+>|\[[A-Z_/]+\]`)

// mark has the special tokens that are spelt out in the texts read as text, and returns them.
func (g *Generator) mark(r *request, texts []string) (marked []string) {
	for _, tag := range tagPattern.FindAllString(strings.Join(texts, " "), -1) {
		if id, ok := g.tokenizer.ID(tag); ok && g.tokenizer.IsSpecial(id) && id < g.info.VocabSize {
			r.markers[id], marked = tag, append(marked, tag)
		}
	}
	return marked
}
