package bert

import (
	"fmt"
	"math"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { register("mpnet", newMPNet) }

// mpnet is RoBERTa without segments, and with T5's bias on attention: one table for all layers, by the distance from
// query to key.
type mpnet struct {
	bert
	Buckets int `json:"relative_attention_num_buckets"`
}

// MPNet uses this many buckets whatever the size of its table. The last on each side holds all from mpnetReach on.
const (
	mpnetBuckets = 32
	mpnetReach   = 128
)

func newMPNet() *mpnet {
	f := &mpnet{*newRoBERTa(), mpnetBuckets}
	n := &f.names
	n.query, n.key, n.value, n.output = "attention.attn.q", "attention.attn.k", "attention.attn.v", "attention.attn.o"
	f.Vocab, n.prefix, n.attentionNorm = 30527, "mpnet", "attention.LayerNorm"
	return f
}

func (f *mpnet) rename() { f.Segments, f.Padding = 0, 1 }

func (f *mpnet) prepare() error {
	if f.Buckets < mpnetBuckets {
		return fmt.Errorf("relative_attention_num_buckets is %d, and must be at least %d", f.Buckets, mpnetBuckets)
	}
	return settings.Size("relative_attention_num_buckets", f.Buckets, settings.MaxWidth)
}

func (f *mpnet) load(p nn.Params) *Model {
	var buckets []int
	for distance := -mpnetReach; distance <= mpnetReach; distance++ {
		buckets = append(buckets, mpnetBucket(distance))
	}
	table := nn.LoadEmbedding(p.Sub("encoder.relative_attention_bias"), f.Buckets, f.Heads)
	bias := table.Forward(tensor.FromSlice(p, buckets)).Transpose(0, 1).Contiguous() // [heads, distances]
	return f.stack(p, f.loadEmbeddings(p.Sub("embeddings")), func(p nn.Params, _ int) block {
		attention := f.loadAttention(p)
		attention.DistanceBias = bias
		return f.postNormBlock(p, attention, f.loadMLP(p))
	})
}

// mpnetBucket gives half the buckets to later keys. On each side, half hold one distance each, and the rest grow wider
// in proportion to the distance.
func mpnetBucket(distance int) int {
	const side, exact = mpnetBuckets / 2, mpnetBuckets / 4
	switch {
	case distance > 0:
		return side + mpnetBucket(-distance)
	case -distance < exact:
		return -distance
	}
	share := math.Log2(float64(-distance)/exact) / math.Log2(mpnetReach/exact)
	return min(exact+int(share*(side-exact)), side-1)
}
