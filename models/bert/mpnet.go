package bert

import (
	"fmt"

	"github.com/wick/wick/models/internal/buckets"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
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
	table := nn.LoadEmbedding(p.Sub("encoder.relative_attention_bias"), f.Buckets, f.Heads)
	bias := buckets.ByDistance(table.Weight.Narrow(0, 0, mpnetBuckets), mpnetReach, false)
	return f.stack(p, f.loadEmbeddings(p.Sub("embeddings")), func(p nn.Params, _ int) block {
		attention := f.loadAttention(p)
		attention.DistanceBias = bias
		return f.postNormBlock(p, attention, f.loadMLP(p))
	})
}
