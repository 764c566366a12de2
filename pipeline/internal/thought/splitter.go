package thought

import "strings"

const whiteSpace = " \t\r\n"

// A Splitter separates the thoughts of a turn from its answer, as the turn arrives. The tags are dropped, and so is the
// white space beside them.
type Splitter struct {
	Style *Style
	Phase Phase
	// Raw drops nothing. The tags count as thoughts.
	Raw bool
	// Bound says that the answer keeps to a grammar, so that once it has begun, nothing in it is a tag.
	Bound bool
	// Tight says that white space after the thoughts belongs to the answer.
	Tight bool
	// Resumed says that the prompt holds the start of the thoughts, so that white space may be a part of them.
	Resumed bool

	Tokens int // that were thoughts or their tags
	Spent  int // those of them that came once the thoughts were open

	held       string // what may yet be a tag, or the white space before one
	unsure     int    // the tokens that it came in
	hasThought bool

	thoughts, answer []byte
}

// Feed takes the text of the next token, and returns the thoughts and the answer that are now certain.
func (s *Splitter) Feed(piece string, last bool) (thoughts, answer string) {
	s.held, s.thoughts, s.answer = s.held+piece, s.thoughts[:0], s.answer[:0]
	thinking := s.Phase == Thinking
	if thinking {
		s.Spent++
	}
	for more := true; more; thinking = thinking || s.Phase == Thinking {
		switch s.Phase {
		case Thinking:
			more = s.inThoughts(last)
		case Answering:
			more = s.inAnswer(last)
		default:
			more = s.beforeAnswer(last)
		}
	}
	if s.unsure++; thinking {
		s.Tokens += s.unsure
	}
	if thinking || s.held == "" {
		s.unsure = 0
	}
	return string(s.thoughts), string(s.answer)
}

// These three report whether they have met a tag or changed the phase.

func (s *Splitter) inThoughts(last bool) bool {
	s.hasThought = true
	if !s.Resumed {
		s.drop(len(s.held) - len(strings.TrimLeft(s.held, whiteSpace)))
	}
	at, tag := findTag(s.held, []string{s.Style.Close}, last)
	end := len(strings.TrimRight(s.held[:at], whiteSpace))
	s.thoughts, s.held, s.Resumed = append(s.thoughts, s.held[:end]...), s.held[end:], s.Resumed || end > 0
	if tag != "" || last {
		s.drop(at - end + len(tag))
	}
	if tag != "" {
		s.Phase, s.Resumed = After, false
	}
	return tag != ""
}

func (s *Splitter) beforeAnswer(last bool) bool {
	rest := strings.TrimLeft(s.held, whiteSpace)
	space := len(s.held) - len(rest)
	switch at, tag := findTag(rest, s.tags(), last); {
	case at == 0 && tag != "":
		s.pass(space, tag)
		return true
	case at == 0 && !last:
		return false
	case s.Phase == After && !s.Raw && !s.Tight:
		s.held = rest
	}
	s.Phase = Answering
	return true
}

func (s *Splitter) inAnswer(last bool) bool {
	at, tag := findTag(s.held, s.tags(), last)
	s.answer, s.held = append(s.answer, s.held[:at]...), s.held[at:]
	if tag != "" {
		s.pass(0, tag)
	}
	return tag != ""
}

// tags returns those that have a meaning outside the thoughts, at this point.
func (s *Splitter) tags() (tags []string) {
	if s.Bound && s.Phase == Answering {
		return nil
	}
	if s.Phase == Before || s.Style.recurs {
		tags = append(tags, s.Style.Open)
	}
	if s.Style.recurs || s.hasThought && !s.Bound {
		tags = append(tags, s.Style.silent...)
	}
	return tags
}

// pass goes past some white space and one of the tags.
func (s *Splitter) pass(space int, tag string) {
	switch s.drop(space + len(tag)); tag {
	case s.Style.Open:
		s.Phase = Thinking
	case s.Style.header:
		s.Phase = Answering
	}
}

func (s *Splitter) drop(n int) {
	if s.Raw {
		s.thoughts = append(s.thoughts, s.held[:n]...)
	}
	s.held = s.held[n:]
}

// findTag returns the first of the tags in a text, and where it starts. Without one, it returns where the text ends
// or, unless it is the last, where it ends in the start of a tag.
func findTag(text string, tags []string, last bool) (int, string) {
	for at := range len(text) {
		for _, tag := range tags {
			if strings.HasPrefix(text[at:], tag) {
				return at, tag
			} else if !last && strings.HasPrefix(tag, text[at:]) {
				return at, ""
			}
		}
	}
	return len(text), ""
}
