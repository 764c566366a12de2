// Package buckets implements T5's relative positions: near distances have a bucket each, and far ones share buckets
// that widen geometrically.
package buckets

import (
	"math"

	"github.com/wick/wick/tensor"
)

// ByDistance turns a bias for each bucket, [buckets, heads], into attention's DistanceBias. Unless it is causal, the
// second half of the buckets is for keys after the query.
func ByDistance(learned *tensor.Tensor, maxDistance int, causal bool) *tensor.Tensor {
	count := learned.Dim(0)
	if !causal {
		count /= 2
	}
	rows := make([]int, 2*maxDistance+1)
	for distance := 1; distance <= maxDistance; distance++ {
		bucket := of(distance, count, maxDistance)
		if rows[maxDistance-distance] = bucket; !causal {
			rows[maxDistance+distance] = count + bucket
		}
	}
	return tensor.Embedding(tensor.FromSlice(learned.Device(), rows), learned).Transpose(0, 1).Contiguous()
}

// of rounds to float32 where transformers does, which decides the distances that lie on a bucket's edge.
func of(distance, count, maxDistance int) int {
	exact := count / 2
	if distance < exact {
		return distance
	}
	ratio := float32(distance) / float32(exact)
	share := float32(math.Log(float64(ratio))) / float32(math.Log(float64(maxDistance)/float64(exact)))
	return min(exact+int(share*float32(count-exact)), count-1)
}
