package grammar

import (
	"bytes"
	"slices"
)

// Vocabulary indexes a tokenizer's tokens. It serves any number of requests.
type Vocabulary struct {
	tokens  [][]byte
	longest int
	all     trie

	plain     []int32 // see shapes.go
	plainText []rune  // their characters, with a 0 after each token
	odd       trie    // the others
	shapes    shapeCache
}

// A trie has its nodes in depth-first order.
type trie []trieNode

type trieNode struct {
	token int32 // the one that ends here, or -1
	skip  int32 // the first node after this one's descendants
	depth int32 // the number of bytes before this one
	label byte
}

// NewVocabulary indexes the bytes of each token, by id. A token with none is never allowed.
func NewVocabulary(tokens [][]byte) *Vocabulary {
	v := &Vocabulary{tokens: tokens}
	var ids []int32
	for id, token := range tokens {
		if len(token) > 0 {
			ids, v.longest = append(ids, int32(id)), max(v.longest, len(token))
		}
		if len(token) > 0 && isPlain(token) {
			v.plain, v.plainText = append(v.plain, int32(id)), append(append(v.plainText, bytes.Runes(token)...), 0)
		}
	}
	slices.SortFunc(ids, func(a, b int32) int { return bytes.Compare(tokens[a], tokens[b]) })
	v.all = newTrie(tokens, ids)
	v.odd = newTrie(tokens, slices.DeleteFunc(ids, func(id int32) bool { return isPlain(tokens[id]) }))
	return v
}

// newTrie indexes some of the tokens, whose ids are in the order of their bytes.
func newTrie(tokens [][]byte, ids []int32) (nodes trie) {
	var path []int // the nodes that spell the previous token
	leave := func(depth int) {
		for _, node := range path[depth:] {
			nodes[node].skip = int32(len(nodes))
		}
		path = path[:depth]
	}
	for _, id := range ids {
		token, shared := tokens[id], 0
		// The last byte is never shared, so that two tokens with the same bytes each get a node.
		for shared < min(len(path), len(token)-1) && nodes[path[shared]].label == token[shared] {
			shared++
		}
		leave(shared)
		for depth := shared; depth < len(token); depth++ {
			path = append(path, len(nodes))
			nodes = append(nodes, trieNode{token: -1, depth: int32(depth), label: token[depth]})
		}
		nodes[len(nodes)-1].token = id
	}
	leave(0)
	return nodes
}

// mask finds the tokens that lead from a state to a live one.
func (v *Vocabulary) mask(a *automaton, from state) *mask {
	heads, byShape := headsOf(a.rules[from])
	if !byShape {
		return v.walk(v.all, a, from, len(v.all))
	}
	// A narrow pattern, such as a date's, is not worth an index.
	if slices.ContainsFunc(heads, func(h head) bool { return v.shapes.get(h.walk.machine.alphabet) == nil }) {
		if found := v.walk(v.all, a, from, len(v.all)/32); found != nil {
			return found
		}
	}
	found := v.walk(v.odd, a, from, len(v.odd))
	for _, h := range heads {
		m := h.walk.machine
		index := v.shapes.get(m.alphabet)
		if index == nil {
			index = v.shapesIn(m.characters.Alphabet)
			v.shapes.put(m.alphabet, index)
		}
		index.allow(found, h, 0, int(h.walk.at), h.walk.hi)
	}
	return found
}

// walk is mask for the tokens of one trie. It returns nil if that takes it past more live nodes than the limit.
func (v *Vocabulary) walk(nodes trie, a *automaton, from state, limit int) *mask {
	set, end := make(tokenSet, (len(v.tokens)+63)/64), a.stateOf(empty)
	var final []int32
	path := make([]state, v.longest+1) // the state before each byte of the present node's spelling
	path[0] = from
	for i := 0; i < len(nodes); {
		node := &nodes[i]
		to := a.transitions[path[node.depth]][node.label]
		if to == unknown { // The compiler does not inline step.
			to = a.step(path[node.depth], node.label)
		}
		if to == dead {
			i = int(node.skip)
			continue
		}
		if limit--; limit < 0 {
			return nil
		}
		if path[node.depth+1] = to; node.token >= 0 {
			if set.put(int(node.token), true); to == end {
				final = append(final, node.token)
			}
		}
		i++
	}
	return &mask{set, final}
}

// tokenSet has a bit for each id.
type tokenSet []uint64

func (s tokenSet) put(id int, in bool) {
	if in {
		s[uint(id)/64] |= 1 << (uint(id) % 64)
	} else {
		s[uint(id)/64] &^= 1 << (uint(id) % 64)
	}
}

func (s tokenSet) putAll(ids []int32) {
	for _, id := range ids {
		s[uint32(id)/64] |= 1 << (uint32(id) % 64)
	}
}
