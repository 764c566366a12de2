package grammar

import (
	"errors"
	"math"
	"math/bits"
)

// ErrTooComplex says that a mask would take too long to work out.
var ErrTooComplex = errors.New("the schema leaves too many alternatives open at once; simplify it")

// A matcher starts afresh once it holds this many masks, or a quarter of maxWork, so that a long answer takes no
// more memory than a short one.
const maxMasks = 256

// Matcher follows one answer through a rule. It is a sample.Constraint.
type Matcher struct {
	vocabulary *Vocabulary
	stops      []int
	markers    map[int]string

	automaton *automaton
	state     state
	masks     map[state]tokenSet
}

// NewMatcher starts an answer. The stop tokens are allowed where the rule is satisfied, and nowhere else. Markers
// are tokens outside the vocabulary's text that this answer spells out, such as a special <tool_call>.
func NewMatcher(r *Rule, v *Vocabulary, stops []int, markers map[int]string) *Matcher {
	m := &Matcher{vocabulary: v, stops: stops, markers: markers}
	m.restart(r)
	return m
}

func (m *Matcher) restart(r *Rule) {
	m.automaton, m.masks = newAutomaton(), map[state]tokenSet{}
	m.state = m.automaton.stateOf(r)
}

func (m *Matcher) rule() *Rule { return m.automaton.rules[m.state] }

// Mask sets the logits of the tokens that cannot come next to -Inf. There must be one for each token of the vocabulary.
func (m *Matcher) Mask(logits []float32) error {
	allowed, known := m.masks[m.state]
	if !known {
		if len(m.masks) >= maxMasks || m.automaton.work() >= maxWork/4 {
			m.restart(m.rule())
		}
		if allowed = m.allowed(); m.automaton.exhausted() {
			return ErrTooComplex
		}
		m.masks[m.state] = allowed
	}
	forbidden := float32(math.Inf(-1))
	for i, word := range allowed {
		run := logits[i*64 : min(i*64+64, len(logits))]
		if word == 0 {
			for j := range run {
				run[j] = forbidden
			}
			continue
		}
		for rest := ^word; bits.TrailingZeros64(rest) < len(run); rest &= rest - 1 {
			run[bits.TrailingZeros64(rest)] = forbidden
		}
	}
	return nil
}

func (m *Matcher) allowed() tokenSet {
	set := m.vocabulary.allowed(m.automaton, m.state)
	for id, text := range m.markers {
		set.put(id, m.automaton.walk(m.state, []byte(text)) != dead)
	}
	for _, id := range m.stops {
		if id >= 0 && id < len(m.vocabulary.tokens) {
			set.put(id, m.rule() != nil && m.rule().nullable)
		}
	}
	return set
}

// Advance moves past a token that Mask allowed.
func (m *Matcher) Advance(id int) {
	text := m.vocabulary.tokens[id]
	if marker, ok := m.markers[id]; ok {
		text = []byte(marker)
	}
	m.state = m.automaton.walk(m.state, text)
}

// Finished reports whether the answer is complete and nothing can be added to it.
func (m *Matcher) Finished() bool { return m.rule() == empty }
