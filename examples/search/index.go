package main

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/wick/wick/pipeline"
)

// An index holds a unit vector for each passage of a folder.
type index struct {
	embedder *pipeline.Embedder
	passages []passage
	vectors  []pipeline.Embedding
}

type hit struct {
	passage
	score float32
}

// longestPassage, in bytes, spares the tokenizer the texts that are clearly too long.
const longestPassage = 4000

func newIndex(ctx context.Context, e *pipeline.Embedder, folder fs.FS, skip func(file string, err error)) (*index, error) {
	fits := func(text string) bool {
		return len(text) <= longestPassage && len(e.Tokenizer().Encode(text)) <= e.MaxLength()
	}
	passages := readFolder(folder, fits, skip)
	texts := make([]string, len(passages))
	for i, p := range passages {
		texts[i] = p.text
	}
	vectors, err := e.Embed(ctx, texts, pipeline.Normalize())
	return &index{e, passages, vectors}, err
}

// search returns the n passages whose vectors have the greatest cosine with the query's.
func (x *index) search(ctx context.Context, query string, n int) ([]hit, error) {
	embedded, err := x.embedder.Embed(ctx, []string{query}, pipeline.Normalize())
	if err != nil {
		return nil, err
	}
	hits := make([]hit, len(x.passages))
	for i, p := range x.passages {
		hits[i].passage = p
		for j, element := range x.vectors[i].Vector {
			hits[i].score += element * embedded[0].Vector[j]
		}
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	return hits[:min(n, len(hits))], nil
}

// rerank returns the best n of the hits by a model that reads each together with the query, which is slower than
// comparing vectors and more exact.
func rerank(ctx context.Context, r *pipeline.Reranker, query string, hits []hit, n int) ([]hit, error) {
	texts := make([]string, len(hits))
	for i, h := range hits {
		texts[i] = h.text
	}
	matches, err := r.Rerank(ctx, query, texts, pipeline.TopN(n))
	if err != nil {
		return nil, err
	}
	best := make([]hit, len(matches))
	for i, match := range matches {
		best[i] = hit{hits[match.Index].passage, match.Score}
	}
	return best, nil
}
