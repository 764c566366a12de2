package regex

import "math"

// An Automaton is deterministic, and starts in state 0.
type Automaton struct {
	*Alphabet
	// Distance is, for each state, the fewest characters that lead to a match, or Never.
	Distance []int
	next     []int32 // by state and class
}

// Never is the distance of a state from which nothing matches.
const Never = math.MaxInt

// Compile returns the automaton for the texts of at least minLength characters that match all of some expressions and
// none of some others.
func Compile(all, none []*Expression, minLength int, budget *Budget) (*Automaton, error) {
	p := &program{Budget: budget, instructions: make([]instruction, failed+1), setNumbers: map[string]int{}}
	t := newTerms(p)
	var conditions []term
	for _, e := range all {
		conditions = append(conditions, t.from(p.search(e.narrow), afterNothing))
	}
	for _, e := range none {
		conditions = append(conditions, t.not(t.from(p.search(e.wide), afterNothing)))
	}
	long := &node{op: repeat, parts: []*node{{set: anyCharacter}}, lo: minLength, hi: minLength}
	start := t.join(and, append(conditions, t.from(p.compile(long, matched), afterNothing))...)

	a := &Automaton{Alphabet: newAlphabet(p.sets, budget)}
	states, numbers := []term{start}, map[term]int32{start: 0}
	for i := 0; i < len(states) && budget.spend(len(a.Classes)); i++ {
		if len(states) > maxStates {
			return nil, errStates
		}
		for _, class := range a.Classes {
			to := t.after(states[i], class[0].Lo)
			if _, known := numbers[to]; !known {
				numbers[to], states = int32(len(states)), append(states, to)
			}
			a.next = append(a.next, numbers[to])
		}
	}
	if budget.err != nil {
		return nil, budget.err
	}
	a.measure(len(states), func(state int) bool { return t.formulas[states[state]].acceptsEnd })
	return a, nil
}

// measure finds the distances, by a search backwards from the states that accept.
func (a *Automaton) measure(states int, accepts func(state int) bool) {
	a.Distance = make([]int, states)
	sources := make([][]int32, states)
	var queue []int32
	for state := range int32(states) {
		for class := range a.Classes {
			to := a.Next(int(state), class)
			if n := len(sources[to]); n == 0 || sources[to][n-1] != state {
				sources[to] = append(sources[to], state)
			}
		}
		if a.Distance[state] = Never; accepts(int(state)) {
			a.Distance[state], queue = 0, append(queue, state)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, source := range sources[queue[0]] {
			if a.Distance[source] == Never {
				a.Distance[source], queue = a.Distance[queue[0]]+1, append(queue, source)
			}
		}
	}
}

// Next returns the state after a character of a class.
func (a *Automaton) Next(state, class int) int { return int(a.next[state*len(a.Classes)+class]) }

// Matches reports whether the automaton accepts a text.
func (a *Automaton) Matches(text string) bool {
	state := 0
	for _, c := range text {
		state = a.Next(state, a.Class(c))
	}
	return a.Distance[state] == 0
}
