package grammar

import (
	"slices"
	"sort"
)

// anyOf is [Choice] for rules of which many may be plain texts, as in an enum. Those go into one sorted list, whose
// derivative is a binary search.
func anyOf(rules []*Rule) *Rule {
	var texts []string
	var others []*Rule
	for _, r := range rules {
		if r != nil && r.kind == literal {
			texts = append(texts, r.text)
		} else {
			others = append(others, r)
		}
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	return Choice(wordsOf(&texts, 0, len(texts), 0), Choice(others...))
}

// wordsOf matches the words of a sorted list from lo up to hi, less their first depth bytes, which they share.
func wordsOf(list *[]string, lo, hi, depth int) *Rule {
	switch hi - lo {
	case 0:
		return nil
	case 1:
		return Text((*list)[lo][depth:])
	}
	r := &Rule{kind: words, list: list, lo: lo, hi: hi, at: int32(depth), nullable: len((*list)[lo]) == depth}
	for i := r.firstWordFrom(0); i < hi; {
		b := (*list)[i][depth]
		r.first = r.first.union(byteRange(b, b))
		i = r.firstWordFrom(int(b) + 1)
	}
	return r
}

// firstWordFrom returns the index of the first word that goes on with b or a larger byte.
func (r *Rule) firstWordFrom(b int) int {
	words, depth := (*r.list)[r.lo:r.hi], int(r.at)
	return r.lo + sort.Search(len(words), func(i int) bool {
		return len(words[i]) > depth && int(words[i][depth]) >= b
	})
}

func (r *Rule) wordsAfter(b byte) *Rule {
	return wordsOf(r.list, r.firstWordFrom(int(b)), r.firstWordFrom(int(b)+1), int(r.at)+1)
}
