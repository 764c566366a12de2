package grammar

// A machine is a finite automaton within a rule. It starts in state 0.
type machine struct {
	states []machineState
}

type machineState struct {
	edges    []edge
	distance int // the fewest steps to a state that accepts
}

// An edge is a step to another state, by any match of its rule. No two of a state's edges have a match in common.
type edge struct {
	by *Rule
	to int
}

// from matches the texts that lead from a state to one that accepts, in at most so many steps.
func (m *machine) from(state, steps int) *Rule {
	s := &m.states[state]
	if s.distance > steps {
		return nil
	}
	r := &Rule{kind: walk, machine: m, lo: state, hi: steps, nullable: s.distance == 0}
	for _, e := range s.edges {
		if m.states[e.to].distance < steps {
			r.first = r.first.union(e.by.first)
		}
	}
	if r.first == (byteSet{}) {
		return empty
	}
	return r
}
