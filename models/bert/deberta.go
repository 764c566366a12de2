package bert

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"strings"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { register("deberta-v2", newDeBERTa) }

// deberta, which covers versions 2 and 3, is BERT with disentangled attention, and perhaps a convolution beside its
// first block.
type deberta struct {
	bert
	EmbeddingSize int  `json:"embedding_size"`
	AddsPositions bool `json:"position_biased_input"`
	HeadDim       int  `json:"attention_head_size"`

	Relative    bool            `json:"relative_attention"`
	MaxDistance int             `json:"max_relative_positions"`
	Buckets     int             `json:"position_buckets"` // on each side
	Terms       json.RawMessage `json:"pos_att_type"`     // a list, or names between bars
	SharesKeys  bool            `json:"share_att_key"`    // distances go through the tokens' projections
	TableNorm   string          `json:"norm_rel_ebd"`

	ConvKernel     int    `json:"conv_kernel_size"`
	ConvGroups     int    `json:"conv_groups"`
	ConvActivation string `json:"conv_act"`

	PoolerActivation string `json:"pooler_hidden_act"`

	toDistance, fromDistance bool // the terms c2p and p2c
	convActivation           nn.Func
}

func newDeBERTa() *deberta {
	f := &deberta{bert: *newBERT(), AddsPositions: true, ConvGroups: 1}
	f.ConvActivation, f.PoolerActivation = "tanh", "gelu"
	f.Vocab, f.Hidden, f.Intermediate, f.Layers, f.Heads, f.Segments, f.Epsilon = 128100, 1536, 6144, 24, 24, 0, 1e-7
	n := &f.names
	n.query, n.key, n.value = "attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj"
	n.prefix, n.pooler = "deberta", "pooler.dense"
	return f
}

func (f *deberta) prepare() error {
	terms := strings.ToLower(string(f.Terms))
	f.toDistance, f.fromDistance = strings.Contains(terms, "c2p"), strings.Contains(terms, "p2c")
	if f.EmbeddingSize = cmp.Or(f.EmbeddingSize, f.Hidden); f.MaxDistance < 1 {
		f.MaxDistance = f.Positions
	}
	var poolerErr, convErr, bucketErr error
	f.poolerActivation, poolerErr = headActivation("pooler_hidden_act", f.PoolerActivation)
	f.convActivation, convErr = headActivation("conv_act", f.ConvActivation)
	if f.Relative && f.Buckets > 0 && (f.Buckets < 2 || f.Buckets/2 >= f.MaxDistance-1) {
		bucketErr = errors.New("half of position_buckets must lie between 1 and max_relative_positions")
	}
	return cmp.Or(poolerErr, convErr, bucketErr,
		settings.Size("embedding_size", f.EmbeddingSize, settings.MaxWidth),
		settings.Size("max_relative_positions", f.MaxDistance, settings.MaxContext),
		settings.Size("conv_groups", f.ConvGroups, f.Hidden),
		settings.Refuse("an even conv_kernel_size", f.ConvKernel > 0 && f.ConvKernel%2 == 0),
		settings.Refuse("attention_head_size", cmp.Or(f.HeadDim, f.headDim) != f.headDim),
	)
}

func (f *deberta) load(p nn.Params) *Model {
	var table nn.Sequential // maps buckets to their vectors
	if f.Relative {
		table = nn.Sequential{nn.LoadEmbedding(p.Sub("encoder.rel_embeddings"), 2*f.reach(), f.Hidden)}
		if strings.Contains(strings.ToLower(f.TableNorm), "layer_norm") {
			table = append(table, f.loadNorm(p.Sub("encoder.LayerNorm")))
		}
	}
	m := f.stack(p, f.loadEmbeddings(p.Sub("embeddings")), func(p nn.Params, _ int) block {
		return f.postNormBlock(p, f.loadDisentangled(p, table), f.loadMLP(p))
	})
	if f.ConvKernel > 0 {
		options := tensor.ConvOptions{Padding: f.ConvKernel / 2, Groups: f.ConvGroups}
		conv := nn.LoadConv1d(p.Sub("encoder.conv.conv"), f.Hidden, f.Hidden, f.ConvKernel, options)
		m.blocks[0] = &convBlock{m.blocks[0], conv, f.convActivation, f.loadNorm(p.Sub("encoder.conv.LayerNorm"))}
	}
	return m
}

func (f *deberta) loadEmbeddings(p nn.Params) *embeddings {
	e := f.loadTables(p, f.EmbeddingSize)
	if f.AddsPositions {
		e.positions = nn.LoadEmbedding(p.Sub("position_embeddings"), f.Positions, f.EmbeddingSize)
	}
	if f.EmbeddingSize != f.Hidden {
		e.after = nn.Sequential{nn.LoadLinear(p.Sub("embed_proj"), f.EmbeddingSize, f.Hidden)}
	}
	e.after = append(e.after, f.loadNorm(p.Sub("LayerNorm")))
	return e
}

func (f *deberta) loadDisentangled(p nn.Params, table nn.Sequential) mixer {
	a := &disentangledAttention{SelfAttention: f.loadAttention(p), bucket: f.bucket}
	terms := 1
	project := func(wanted bool, shared *nn.Linear, name string) func() *tensor.Tensor {
		if !wanted {
			return nil
		}
		if terms++; !f.Relative {
			return nil
		}
		if !f.SharesKeys {
			shared = nn.LoadLinear(p.Sub("attention.self").Sub(name), f.Hidden, f.Hidden)
		}
		return a.projectBuckets(p.Device(), 2*f.reach(), table, shared)
	}
	a.bucketKeys = project(f.toDistance, a.Key, "pos_key_proj")
	a.bucketQueries = project(f.fromDistance, a.Query, "pos_query_proj")
	if a.Scale = 1 / math.Sqrt(float64(terms*f.headDim)); a.bucketKeys == nil && a.bucketQueries == nil {
		return a.SelfAttention
	}
	return a
}

// reach is the number of buckets on each side.
func (f *deberta) reach() int {
	if f.Buckets > 0 {
		return f.Buckets
	}
	return f.MaxDistance
}

// bucket returns the row of the table for a query that comes that far after its key. The nearer half of the buckets
// hold one distance each, and the rest grow wider in proportion to the distance.
func (f *deberta) bucket(distance int) int {
	if exact, size := f.Buckets/2, max(distance, -distance); f.Buckets > 0 && size > exact {
		// This rounds as PyTorch does.
		log := func(n int) float32 { return float32(math.Log(float64(float32(n) / float32(exact)))) }
		steps := math.Ceil(float64(log(size) / log(f.MaxDistance-1) * float32(exact-1)))
		distance = distance / size * (exact + int(steps))
	}
	return min(max(distance+f.reach(), 0), 2*f.reach()-1)
}

// A convBlock adds a convolution of a block's input to its output.
type convBlock struct {
	block
	conv       *nn.Conv1d
	activation nn.Layer
	norm       *nn.LayerNorm
}

func (b *convBlock) Forward(x *tensor.Tensor, step *nn.Step, rows []int) *tensor.Tensor {
	texts := step.Split(x)
	for i, text := range texts {
		texts[i] = b.conv.Forward(text.Transpose(0, 1)).Transpose(0, 1)
	}
	nearby := b.activation.Forward(selectRows(tensor.Cat(0, texts...), rows))
	return b.norm.Forward(b.block.Forward(x, step, rows).Add(nearby))
}
