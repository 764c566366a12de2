package grammar

import (
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/wick/wick/pipeline/internal/regex"
)

// Inside a string with a limit on its length, every token leads to a new state, and most tokens are allowed: a walk of
// the whole vocabulary for each would take milliseconds. But most tokens are plain: whole characters, none of which can
// end or escape a string. All that matters about one of those is its shape, the classes of its characters in the
// string's alphabet, and 150,000 tokens have only some dozens or thousands of shapes.

const (
	maxClasses   = 64 // of an alphabet that is worth an index
	maxAlphabets = 16 // whose indexes a vocabulary keeps
	maxHeads     = 32
)

// oddBytes may end or escape a string, in one notation or another.
var oddBytes = byteRange(0, ' '-1).union(OneOf(`"\<`).first)

func isPlain(token []byte) bool {
	return utf8.Valid(token) && !slices.ContainsFunc(token, oddBytes.has)
}

// shapes is a trie of the plain tokens' shapes in one alphabet. Its first node is the root.
type shapes []shape

type shape struct {
	class, child, sibling int32 // 0 is no node
	tokens                []int32
	set                   tokenSet // the same, if they are many
}

// shapeCache holds a vocabulary's shapes, by alphabet.
type shapeCache struct {
	mu    sync.Mutex
	known map[string]shapes
}

func (c *shapeCache) get(alphabet string) shapes {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known[alphabet]
}

func (c *shapeCache) put(alphabet string, s shapes) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || len(c.known) == maxAlphabets {
		c.known = map[string]shapes{}
	}
	c.known[alphabet] = s
}

func (v *Vocabulary) shapesIn(a *regex.Alphabet) shapes {
	classOf := make([]uint8, 1<<16) // Few tokens have a character beyond these.
	for class, ranges := range a.Classes {
		for _, r := range ranges {
			for c := int(r.Lo); c <= int(r.Hi) && c < len(classOf); c++ {
				classOf[c] = uint8(class)
			}
		}
	}
	s := shapes{{}}
	ids, node := v.plain, int32(0)
	for _, c := range v.plainText {
		switch {
		case c == 0:
			s[node].tokens, ids, node = append(s[node].tokens, ids[0]), ids[1:], 0
		case int(c) < len(classOf):
			node = s.child(node, int32(classOf[c]))
		default:
			node = s.child(node, int32(a.Class(c)))
		}
	}
	for i := range s {
		if set := (len(v.tokens) + 63) / 64; len(s[i].tokens) > set/2 { // Joining sets is then the faster way.
			s[i].set = make(tokenSet, set)
			s[i].set.putAll(s[i].tokens)
		}
	}
	return s
}

// child finds or adds one.
func (s *shapes) child(parent, class int32) int32 {
	nodes := *s
	for i := nodes[parent].child; i != 0; i = nodes[i].sibling {
		if nodes[i].class == class {
			return i
		}
	}
	added := shape{class: class, sibling: nodes[parent].child}
	*s = append(nodes, added)
	(*s)[parent].child = int32(len(nodes))
	return int32(len(nodes))
}

// allow adds the tokens below a node that lead from a head's state to a match within so many steps.
func (s shapes) allow(found *mask, h head, node int32, state, steps int) {
	m := h.walk.machine
	_, steps = oneFewer(0, steps)
	for i := s[node].child; i != 0; i = s[i].sibling {
		to := m.characters.Next(state, int(s[i].class))
		if m.distance[to] > steps || m.distance[to] == regex.Never {
			continue
		}
		if s[i].set == nil {
			found.allowed.putAll(s[i].tokens)
		}
		for j, word := range s[i].set {
			found.allowed[j] |= word
		}
		if h.last && m.distance[to] == 0 && len(s[i].tokens) > 0 && m.from(to, 0, steps) == empty {
			found.final = append(found.final, s[i].tokens...)
		}
		s.allow(found, h, i, to, steps)
	}
}

// A head is a walk that a rule starts with, and that a plain token cannot leave.
type head struct {
	walk *Rule
	last bool // nothing follows it
}

// headsOf returns the heads through which a rule takes plain tokens, or false if it also takes them in other ways.
func headsOf(r *Rule) (heads []head, ok bool) {
	takesPlain := func(r *Rule) bool { return r.first.intersection(oddBytes) != r.first }
	visits := 0
	var visit func(r *Rule, sealed, last bool) bool // sealed: what follows r takes no plain token
	visit = func(r *Rule, sealed, last bool) bool {
		switch visits++; {
		case visits > 8*maxHeads:
			return false
		case !takesPlain(r):
			return sealed || !r.nullable
		case r.kind == choice:
			return visit(r.a, sealed, last) && visit(r.b, sealed, last)
		case r.kind == sequence:
			return visit(r.a, !takesPlain(r.b) && (sealed || !r.b.nullable), false)
		case r.kind != walk || r.machine.characters == nil || len(r.machine.characters.Classes) > maxClasses:
			return false
		}
		heads = append(heads, head{r, last})
		return sealed && len(heads) <= maxHeads && (len(heads) == 1 || !last && !heads[0].last)
	}
	ok = r != nil && visit(r, true, true)
	return heads, ok && len(heads) > 0
}
