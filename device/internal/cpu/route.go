package cpu

import (
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
)

// Route implements backend.Mixtures.
func (b *Backend) Route(weights, ids, logits backend.View, normalize bool) {
	tokens, experts := logits.Rows()
	_, k := ids.Rows()
	allWeights, allIDs, allLogits := floats(weights), raw.As[int64](bytesOf(ids)), floats(logits)
	b.pool.Range(tokens, rowGrain(4*experts), func(lo, hi int, s *pool.Scratch) {
		shares, largest := s.Floats(experts), s.Floats(k)
		for token := lo; token < hi; token++ {
			weights, ids, logits := allWeights[token*k:][:k], allIDs[token*k:][:k], allLogits[token*experts:][:experts]
			chooseLargest(largest, ids, logits)
			if normalize {
				vec.Softmax(weights, largest, false)
				continue
			}
			vec.Softmax(shares, logits, false)
			for i, id := range ids {
				weights[i] = shares[id]
			}
		}
	})
}

// chooseLargest fills values and ids with the largest logits and their positions, by insertion.
func chooseLargest(values []float32, ids []int64, logits []float32) {
	above := func(a, b float32) bool { return a > b || a != a && b == b }
	for id, logit := range logits {
		at := min(id, len(values))
		for ; at > 0 && above(logit, values[at-1]); at-- {
			if at < len(values) {
				values[at], ids[at] = values[at-1], ids[at-1]
			}
		}
		if at < len(values) {
			values[at], ids[at] = logit, int64(id)
		}
	}
}
