package tokenizer

import "fmt"

// noToken stands where an id could be and is not.
const noToken = -1

// maxID bounds the table that a damaged file can make us allocate. The largest real vocabularies have 2^18 tokens.
const maxID = 1 << 22

// A vocab maps between the model's tokens and their ids.
type vocab struct {
	tokens  []string // by id, added tokens included
	ids     map[string]int
	longest int // bytes in the longest token of ids
}

func newVocab(size int) *vocab {
	return &vocab{tokens: make([]string, 0, size), ids: make(map[string]int, size)}
}

// add makes token one that the model can produce.
func (v *vocab) add(token string, id int) error {
	v.ids[token] = id
	v.longest = max(v.longest, len(token))
	return v.name(token, id)
}

// name records the spelling of id, without offering it to the model.
func (v *vocab) name(token string, id int) error {
	if id < 0 || id > maxID {
		return fmt.Errorf("token %q has id %d, outside 0 to %d", token, id, maxID)
	}
	for len(v.tokens) <= id {
		v.tokens = append(v.tokens, "")
	}
	v.tokens[id] = token
	return nil
}

// id returns the id of token, or noToken.
func (v *vocab) id(token string) int {
	if id, ok := v.ids[token]; ok {
		return id
	}
	return noToken
}

// A fallback spells text that has no token of its own.
type fallback struct {
	bytes   []int // the ids of <0x00> to <0xFF>; nil without byte fallback
	unknown int   // or noToken, and then the text is dropped
}

func newFallback(v *vocab, useBytes bool, unknown int) fallback {
	f := fallback{unknown: unknown}
	if useBytes {
		for b := range 256 {
			f.bytes = append(f.bytes, v.id(fmt.Sprintf("<0x%02X>", b)))
		}
	}
	return f
}

// hasBytes reports whether every byte of text has a token.
func (f fallback) hasBytes(text string) bool {
	for i := range len(text) {
		if f.bytes == nil || f.bytes[text[i]] == noToken {
			return false
		}
	}
	return true
}

func (f fallback) encode(out *tokens, word string, part span) {
	switch text := word[part.start:part.end]; {
	case f.hasBytes(text):
		for i := range len(text) {
			out.add(f.bytes[text[i]], part.start, part.end)
		}
	case f.unknown != noToken:
		out.add(f.unknown, part.start, part.end)
	}
}

// makeRoom returns list with room for n more. It doubles a full list, because append, which adds a quarter to a long
// one, leaves four times the list in garbage.
func makeRoom[T any](list []T, n int) []T {
	if len(list)+n <= cap(list) {
		return list
	}
	return append(make([]T, 0, max(2*cap(list), len(list)+n, 16)), list...)
}
