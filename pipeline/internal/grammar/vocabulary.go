package grammar

import (
	"bytes"
	"slices"
)

// Vocabulary is a trie of a tokenizer's tokens. It is immutable, and serves any number of requests.
type Vocabulary struct {
	tokens  [][]byte
	nodes   []trieNode // in depth-first order
	longest int
}

type trieNode struct {
	token int32 // the one that ends here, or -1
	skip  int32 // the first node after this one's descendants
	depth int32 // the number of bytes before this one
	label byte
}

// NewVocabulary indexes the bytes of each token, by id. A token with none is never allowed.
func NewVocabulary(tokens [][]byte) *Vocabulary {
	var ids []int32
	for id, token := range tokens {
		if len(token) > 0 {
			ids = append(ids, int32(id))
		}
	}
	slices.SortFunc(ids, func(a, b int32) int { return bytes.Compare(tokens[a], tokens[b]) })

	v := &Vocabulary{tokens: tokens}
	var path []int // the nodes that spell the previous token
	leave := func(depth int) {
		for _, node := range path[depth:] {
			v.nodes[node].skip = int32(len(v.nodes))
		}
		path = path[:depth]
	}
	for _, id := range ids {
		token, shared := tokens[id], 0
		// The last byte is never shared, so that two tokens with the same bytes each get a node.
		for shared < min(len(path), len(token)-1) && v.nodes[path[shared]].label == token[shared] {
			shared++
		}
		leave(shared)
		for depth := shared; depth < len(token); depth++ {
			path = append(path, len(v.nodes))
			v.nodes = append(v.nodes, trieNode{token: -1, depth: int32(depth), label: token[depth]})
		}
		v.nodes[len(v.nodes)-1].token = id
		v.longest = max(v.longest, len(token))
	}
	leave(0)
	return v
}

// mask finds the tokens that lead from a state to a live one.
func (v *Vocabulary) mask(a *automaton, from state) *mask {
	set, end := make(tokenSet, (len(v.tokens)+63)/64), a.stateOf(empty)
	var final []int32
	path := make([]state, v.longest+1) // the state before each byte of the present node's spelling
	path[0] = from
	for i := 0; i < len(v.nodes); {
		node := &v.nodes[i]
		to := a.transitions[path[node.depth]][node.label]
		if to == unknown { // The compiler does not inline step.
			to = a.step(path[node.depth], node.label)
		}
		if to == dead {
			i = int(node.skip)
			continue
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
