package grammar

// A state is a rule's number in an automaton.
type state int32

const (
	unknown state = iota // marks a transition that has not been worked out
	dead                 // the nil rule
)

// maxWork bounds the size of an automaton, and so the time and memory that one token can take.
const maxWork = 1 << 18

// automaton is a deterministic automaton that is built as it is walked.
type automaton struct {
	rules       []*Rule // by state
	transitions [][256]state
	states      map[*Rule]state

	// Equal rules become one pointer, so that loops close, and alternatives that have a part in common derive it once.
	interned    map[Rule]*Rule
	derivatives map[derivation]*Rule
}

type derivation struct {
	of *Rule
	by byte
}

func newAutomaton() *automaton {
	return &automaton{
		rules: make([]*Rule, dead+1), transitions: make([][256]state, dead+1), states: map[*Rule]state{nil: dead},
		interned: map[Rule]*Rule{*empty: empty}, derivatives: map[derivation]*Rule{},
	}
}

// work measures the automaton's size, in which a state's row of transitions weighs as much as several derivatives.
func (a *automaton) work() int { return len(a.derivatives) + 8*len(a.rules) }

// exhausted reports whether the automaton has given up, after which its transitions mean nothing.
func (a *automaton) exhausted() bool { return a.work() >= maxWork }

func (a *automaton) stateOf(r *Rule) state {
	s, known := a.states[r]
	if !known {
		s = state(len(a.rules))
		a.states[r], a.rules, a.transitions = s, append(a.rules, r), append(a.transitions, [256]state{})
	}
	return s
}

func (a *automaton) step(from state, b byte) state {
	to := a.transitions[from][b]
	if to == unknown {
		to = a.stateOf(a.derive(a.rules[from], b))
		a.transitions[from][b] = to
	}
	return to
}

func (a *automaton) walk(s state, text []byte) state {
	for _, b := range text {
		s = a.step(s, b)
	}
	return s
}

// derive returns the rule for what follows b in the matches of r that start with it.
func (a *automaton) derive(r *Rule, b byte) *Rule {
	if r == nil || !r.first.has(b) || a.exhausted() {
		return nil
	}
	if r.kind == class {
		return empty
	}
	rest, known := a.derivatives[derivation{r, b}]
	if known {
		return rest
	}
	switch r.kind {
	case literal:
		rest = Text(r.text[1:])
	case sequence:
		if rest = Sequence(a.derive(r.a, b), r.b); r.a.nullable {
			rest = Choice(a.intern(rest), a.derive(r.b, b))
		}
	case choice:
		rest = Choice(a.derive(r.a, b), a.derive(r.b, b))
	case repeat:
		lo, hi := oneFewer(r.lo, r.hi)
		rest = Sequence(a.derive(r.a, b), a.intern(Repeat(r.a, lo, hi)))
	}
	rest = a.intern(rest)
	a.derivatives[derivation{r, b}] = rest
	return rest
}

func (a *automaton) intern(r *Rule) *Rule {
	if r == nil {
		return nil
	}
	if equal, known := a.interned[*r]; known {
		return equal
	}
	a.interned[*r] = r
	return r
}
