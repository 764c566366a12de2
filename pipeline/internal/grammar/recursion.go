package grammar

import "fmt"

// checkRecursion refuses the two kinds of self-reference that a matcher could not get out of.
func checkRecursion(references []*Rule) error {
	visiting := map[*Rule]bool{}
	for _, ref := range references {
		if startsWithItself(ref, visiting) {
			return fmt.Errorf("at %q, a $ref leads back to itself outside any object or array", ref.text)
		}
	}

	// A rule ends if it can do so by way of references that are known to end. Each round may find more of those.
	ending := map[*Rule]bool{}
	for len(ending) < len(references) {
		var endless *Rule
		before, seen := len(ending), map[*Rule]bool{}
		for _, ref := range references {
			if ends(ref.a, ending, seen) {
				ending[ref] = true
			} else {
				endless = ref
			}
		}
		if len(ending) == before {
			return fmt.Errorf("at %q, every value would contain another without end; make the $ref optional", endless.text)
		}
	}
	return nil
}

// startsWithItself searches the rules that can come first for a cycle. Visited rules are true while on the path.
func startsWithItself(r *Rule, visiting map[*Rule]bool) bool {
	if onPath, visited := visiting[r]; visited || r == nil {
		return onPath
	}
	visiting[r] = true
	found := startsWithItself(r.a, visiting) ||
		(r.kind == choice || r.kind == sequence && r.a.nullable) && startsWithItself(r.b, visiting)
	visiting[r] = false
	return found
}

func ends(r *Rule, ending, seen map[*Rule]bool) bool {
	if r == nil || r.kind == reference {
		return ending[r]
	}
	result, known := seen[r]
	if known {
		return result
	}
	switch {
	case r.nullable || r.a == nil:
		result = true
	case r.kind == sequence:
		result = ends(r.a, ending, seen) && ends(r.b, ending, seen)
	default: // a choice or a repetition
		result = ends(r.a, ending, seen) || ends(r.b, ending, seen)
	}
	seen[r] = result
	return result
}
