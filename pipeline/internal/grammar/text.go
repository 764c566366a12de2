package grammar

import (
	"context"
	"slices"
	"strings"
)

// Starting matches what r does, except for texts whose first byte keep turns down. It is not for the rule of
// a pattern, whose masks would not notice.
func Starting(r *Rule, keep func(b byte) bool) *Rule {
	narrowed := *r
	narrowed.first = byteSet{}
	for b := range 256 {
		if b := byte(b); r.first.has(b) && keep(b) {
			narrowed.first = narrowed.first.union(byteRange(b, b))
		}
	}
	return &narrowed
}

// MayStartWith reports whether a match may start with one of the bytes of s.
func (r *Rule) MayStartWith(s string) bool {
	return r != nil && r.first.intersection(OneOf(s).first) != byteSet{}
}

// After returns the rule for what may follow a text, which is nil if no match of r starts with it.
func After(ctx context.Context, r *Rule, text string) (*Rule, error) {
	a := newAutomaton()
	a.begin(ctx)
	for i := range len(text) {
		r = a.derive(r, text[i]).rest
	}
	return r, a.err
}

// Avoiding matches any bytes among which none of the tags occurs.
func Avoiding(tags ...string) *Rule {
	// A state is the longest start of a tag that the text ends in.
	m, starts := new(machine), []string{""}
	for i := 0; i < len(starts); i++ {
		bytesTo := map[int]byteSet{}
		for b := range 256 {
			text := starts[i] + string([]byte{byte(b)})
			if slices.ContainsFunc(tags, func(tag string) bool { return strings.HasSuffix(text, tag) }) {
				continue
			}
			for !slices.ContainsFunc(tags, func(tag string) bool { return strings.HasPrefix(tag, text) }) {
				text = text[1:]
			}
			if !slices.Contains(starts, text) {
				starts = append(starts, text)
			}
			to := slices.Index(starts, text)
			bytesTo[to] = bytesTo[to].union(byteRange(byte(b), byte(b)))
		}
		var edges []edge
		for to := range starts {
			if bytes, leads := bytesTo[to]; leads {
				edges = append(edges, edge{oneByteOf(bytes), to})
			}
		}
		m.edges, m.distance = append(m.edges, edges), append(m.distance, 0)
	}
	return m.from(0, 0, Unbounded)
}
