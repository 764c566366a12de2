package grammar

import (
	"context"
	"math/bits"

	"github.com/wick/wick/internal/fair"
)

// A state is a rule's number in an automaton.
type state int32

const (
	unknown state = iota // marks a transition that has not been worked out
	dead                 // the nil rule
)

const (
	maxWork    = 1 << 18 // by which an automaton may grow for one mask, which bounds that mask's time and memory
	yieldEvery = 128     // derivatives
)

// automaton is a deterministic automaton that is built as it is walked.
type automaton struct {
	rules       []*Rule // by state
	transitions []*[256]state
	states      map[*Rule]state

	// Equal rules become one pointer, so that loops close, and alternatives that have a part in common derive it once.
	interned    map[Rule]*Rule
	derivatives map[derivation]derivative

	ctx   context.Context
	work  int // its size, in derivatives
	limit int
	err   error // why it has given up, after which its transitions mean nothing
}

type derivation struct {
	of *Rule
	by byte
}

// A derivative is the rule for what may follow a byte. Most bytes of a string have the same one, so it also lists
// bytes that are sure to give it (Owens, Reppy and Turon, 2009).
type derivative struct {
	rest  *Rule
	alike byteSet
}

func newAutomaton() *automaton {
	return &automaton{
		rules: make([]*Rule, dead+1), transitions: []*[256]state{unknown: {}, dead: {}}, states: map[*Rule]state{nil: dead},
		interned: map[Rule]*Rule{*empty: empty}, derivatives: map[derivation]derivative{},
	}
}

// begin lets the automaton grow by maxWork, until ctx is done.
func (a *automaton) begin(ctx context.Context) { a.ctx, a.limit = ctx, a.work+maxWork }

// spend counts a derivative, and reports whether to go on.
func (a *automaton) spend() bool {
	switch a.work++; {
	case a.err != nil:
	case a.work > a.limit:
		a.err = ErrTooComplex
	case a.work%yieldEvery == 0:
		a.err = fair.Yield(a.ctx)
	}
	return a.err == nil
}

func (a *automaton) stateOf(r *Rule) state {
	s, known := a.states[r]
	if !known {
		s = state(len(a.rules))
		a.states[r], a.rules, a.transitions = s, append(a.rules, r), append(a.transitions, new([256]state))
		a.work += 4 // A row of transitions weighs as much as that many derivatives.
	}
	return s
}

func (a *automaton) step(from state, b byte) state {
	if a.transitions[from][b] == unknown {
		d := a.derive(a.rules[from], b)
		to := a.stateOf(d.rest)
		row := a.transitions[from]
		for i, word := range d.alike {
			for ; word != 0; word &= word - 1 {
				row[i*64+bits.TrailingZeros64(word)] = to
			}
		}
	}
	return a.transitions[from][b]
}

func (a *automaton) walk(s state, text []byte) state {
	for _, b := range text {
		s = a.step(s, b)
	}
	return s
}

// retrace is walk along the transitions that are known already. It returns unknown if it meets another.
func (a *automaton) retrace(s state, text []byte) state {
	for i := 0; i < len(text) && s != unknown; i++ {
		s = a.transitions[s][text[i]]
	}
	return s
}

// derive returns what follows b in the matches of r that start with it.
func (a *automaton) derive(r *Rule, b byte) derivative {
	switch {
	case r == nil:
		return derivative{nil, byteSet{}.complement()}
	case !r.first.has(b):
		return derivative{nil, r.first.complement()}
	case r.kind == class:
		return derivative{empty, r.first}
	case r.kind == sequence && r.a.kind == class:
		return derivative{r.b, r.first}
	}
	d, known := a.derivatives[derivation{r, b}]
	if known {
		return d
	}
	if !a.spend() {
		return a.derive(nil, b)
	}
	d.alike = r.first
	part := func(of *Rule) *Rule {
		inner := a.derive(of, b)
		d.alike = d.alike.intersection(inner.alike)
		return inner.rest
	}
	switch r.kind {
	case literal:
		d = derivative{Text(r.text[1:]), byteRange(b, b)}
	case words:
		d = derivative{r.wordsAfter(b), byteRange(b, b)}
	case sequence:
		if d.rest = Sequence(part(r.a), r.b); r.a.nullable {
			d.rest = Choice(a.intern(d.rest), part(r.b))
		}
	case choice:
		d.rest = Choice(part(r.a), part(r.b))
	case repeat:
		lo, hi := oneFewer(r.lo, r.hi)
		d.rest = Sequence(part(r.a), a.intern(Repeat(r.a, lo, hi)))
	case walk:
		lo, hi := oneFewer(r.lo, r.hi)
		for _, e := range r.machine.edges[r.at] {
			if rest := part(e.by); rest != nil {
				d.rest = Choice(a.intern(d.rest), Sequence(rest, a.intern(r.machine.from(e.to, lo, hi))))
			}
		}
	}
	d.rest = a.intern(d.rest)
	a.derivatives[derivation{r, b}] = d
	return d
}

func (a *automaton) intern(r *Rule) *Rule {
	if r == nil || r == empty {
		return r
	}
	if equal, known := a.interned[*r]; known {
		return equal
	}
	a.interned[*r] = r
	return r
}
