package tensor

import (
	"cmp"
	"math"

	"github.com/wick/wick/internal/backend"
)

// KVAttentionOptions configures [KVAttention] and [RaggedAttention]. A query's score for a key is their scaled
// product, capped, plus the biases. For Causal, Window and DistanceBias, a sequence's rows are its last positions.
type KVAttentionOptions struct {
	// Scale multiplies the products. Zero means 1/√headDim.
	Scale float64
	// Causal hides later positions from each query.
	Causal bool
	// Window, if positive, limits a query to the positions that are fewer than this many away. A causal query then
	// sees Window positions, counting its own, and any other up to 2*Window-1.
	Window int
	// SoftCap, if positive, turns a scaled product s into SoftCap·tanh(s/SoftCap), as in Gemma 2.
	SoftCap float64
	// Bias, if not nil, broadcasts to [sequences, heads, rows, keys]. Each sequence takes as many of its first rows and
	// keys as it has. Minus infinity hides a key, and a query that sees none gives zeros.
	Bias *Tensor
	// DistanceBias, if not nil, is [heads, 2*reach+1]: the bias for a key from reach positions before the query to as
	// many after it. Keys further away take the table's ends. It expresses T5's buckets and ALiBi.
	DistanceBias *Tensor
	// Sinks, if not nil, is [heads]: the score of one more key, whose value is zero, as in gpt-oss.
	Sinks *Tensor
	// BF16 says that the model is made for that type, or has coarser weights. At [Fast] precision, [RaggedAttention] may
	// then round the operands of its products to it.
	BF16 bool
}

// placesQueries reports whether the result depends on the queries' positions.
func (opts KVAttentionOptions) placesQueries() bool {
	return opts.Causal || opts.Window > 0 || opts.DistanceBias != nil
}

// attention checks the options for sequences of up to the given numbers of rows and keys, and makes them operands.
func (o *op) attention(q *Tensor, opts KVAttentionOptions, sequences, rows, keys int) backend.Attention {
	if opts.Window < 0 {
		o.fail("a window of %d is negative", opts.Window)
	}
	if !(opts.SoftCap >= 0 && opts.SoftCap <= math.MaxFloat32) {
		o.fail("a soft cap of %v is not a positive number, nor 0 for none", opts.SoftCap)
	}
	heads, scale := q.Dim(1), cmp.Or(opts.Scale, 1/math.Sqrt(float64(q.Dim(2))))
	a := backend.Attention{Scale: float32(scale), Causal: opts.Causal, SoftCap: float32(opts.SoftCap)}
	a.Fast = o.scope.inherited() == Fast
	a.BF16 = a.Fast && opts.BF16
	a.Window = min(opts.Window, 1<<30) // A wider one hides no more, and could overflow.
	if t := opts.Sinks; t != nil {
		if o.useScores(t); t.Rank() != 1 || t.Dim(0) != heads {
			o.fail("sinks of shape %v are not one for each of %d heads", t.view.Shape, heads)
		}
		a.Sinks = o.dense(t, F32).view
	}
	if t := opts.DistanceBias; t != nil {
		if o.useScores(t); t.Rank() != 2 || t.Dim(0) != heads || t.Dim(1)%2 == 0 {
			o.fail("a bias by distance of shape %v is not [%d heads, 2*reach+1]", t.view.Shape, heads)
		}
		a.DistanceBias = o.dense(t, F32).view
	}
	if opts.Bias != nil {
		a.Bias = o.attentionBias(opts.Bias, [4]int{sequences, heads, rows, keys})
	}
	return a
}

func (o *op) useScores(t *Tensor) {
	if o.use(t); !t.DType().IsFloat() {
		o.fail("biases and sinks are floats, not %v", t.DType())
	}
}

// attentionBias returns a bias in the given shape, with its keys side by side. What it repeats is not copied.
func (o *op) attentionBias(bias *Tensor, shape [4]int) backend.View {
	o.useScores(bias)
	given := bias.view.Shape
	for bias.Rank() < len(shape) {
		bias = bias.Unsqueeze(0)
	}
	for dim, size := range shape {
		spare := dim >= 2 && bias.Dim(dim) > size
		if bias.Rank() > len(shape) || bias.Dim(dim) != 1 && bias.Dim(dim) != size && !spare {
			o.fail("a bias of shape %v does not broadcast to %v: sequences, heads, rows and keys", given, shape)
		}
		if spare {
			bias = bias.Narrow(dim, 0, size)
		}
	}
	bias = unrepeated(bias)
	bias = bias.expanded(o.name, []int{bias.Dim(0), bias.Dim(1), bias.Dim(2), shape[3]})
	if bias.DType() != F32 || bias.view.Strides[3] != 1 {
		bias = o.copyAs(bias, F32)
	}
	return bias.expanded(o.name, shape[:]).view
}

// unrepeated undoes an Expand: the dimensions along which t repeats its elements get a size of 1.
func unrepeated(t *Tensor) *Tensor {
	for dim, stride := range t.view.Strides {
		if stride == 0 && t.Dim(dim) > 1 {
			t = t.Narrow(dim, 0, 1)
		}
	}
	return t
}
