package pipeline

import (
	"cmp"
	"slices"
)

// A RankOption changes how a [Reranker] ranks texts, or a [Classifier] labels.
type RankOption func(*ranking)

// TopN keeps only the n best matches, or the n best labels of each text. Zero keeps them all.
func TopN(n int) RankOption { return func(r *ranking) { r.top = n } }

type ranking struct{ top int }

func newRanking(opts []RankOption) (r ranking, err error) {
	for _, opt := range opts {
		opt(&r)
	}
	if r.top < 0 {
		return r, invalid("the number of results to keep must not be negative, not %d", r.top)
	}
	return r, nil
}

// rank sorts items from the highest score down, equal ones in their given order, and returns those that r keeps.
func rank[T any](r ranking, items []T, score func(T) float32) []T {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(score(b), score(a)) })
	return items[:min(len(items), cmp.Or(r.top, len(items)))]
}
