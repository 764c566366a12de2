package bert

import (
	"sync"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// disentangledAttention is DeBERTa's. The distance between two tokens has a key and a query of its own, which add two
// terms to their score: the first token's query times that key, and that query times the second token's key.
type disentangledAttention struct {
	*nn.SelfAttention
	bucket func(distance int) int
	// These give [heads, buckets, headDim], already scaled. One may be nil.
	bucketKeys, bucketQueries func() *tensor.Tensor
}

// projectBuckets computes its result on first use, by when nn.Load has found the weights to be sound.
func (a *disentangledAttention) projectBuckets(dev *device.Device, buckets int, table, projection nn.Layer,
) func() *tensor.Tensor {
	return sync.OnceValue(func() *tensor.Tensor {
		x := projection.Forward(table.Forward(tensor.Arange(dev, tensor.I64, 0, buckets, 1)))
		return a.heads(x.MulScalar(a.Scale)).Transpose(0, 1).Contiguous()
	})
}

func (a *disentangledAttention) heads(x *tensor.Tensor) *tensor.Tensor {
	return x.Reshape(x.Dim(0), x.Dim(1)/a.HeadDim, a.HeadDim)
}

func (a *disentangledAttention) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	split := func(projection *nn.Linear) []*tensor.Tensor { return step.Split(a.heads(projection.Forward(x))) }
	texts, k, v := split(a.Query), split(a.Key), split(a.Value) // each [tokens, heads, headDim]
	for i := range texts {
		texts[i] = tensor.Scoped(texts[i], func(q *tensor.Tensor) *tensor.Tensor {
			options := tensor.KVAttentionOptions{Scale: a.Scale, Bias: a.bias(q, k[i])}
			return tensor.RaggedAttention(q, k[i], v[i], options, q.Dim(0))
		})
	}
	return a.Output.Forward(tensor.Cat(0, texts...).Reshape(x.Shape()...))
}

// bias returns the two terms for one text, [heads, queries, keys].
func (a *disentangledAttention) bias(q, k *tensor.Tensor) *tensor.Tensor {
	if a.bucketQueries == nil {
		return a.againstDistances(q, a.bucketKeys(), -1)
	}
	bias := a.againstDistances(k, a.bucketQueries(), 1).Transpose(1, 2)
	if a.bucketKeys == nil {
		return bias
	}
	return a.againstDistances(q, a.bucketKeys(), -1).Add(bias)
}

// againstDistances returns [heads, n, n] for x, [n, heads, headDim]. The element [i, j] is the product of x[i] and
// the table's row for the distance sign*(j-i).
func (a *disentangledAttention) againstDistances(x, table *tensor.Tensor, sign int) *tensor.Tensor {
	n, heads := x.Dim(0), x.Dim(1)
	rows := make([]int, 2*n)
	for column := range rows {
		rows[column] = a.bucket(sign * (column - (n - 1)))
	}
	all := x.Transpose(0, 1).MatMulTransposed(table.IndexSelect(1, tensor.FromSlice(x, rows))) // [heads, n, 2n]
	// Row i needs the columns from n-1-i on. Read as rows that are one shorter, they line up.
	return all.Reshape(heads, -1).Narrow(1, n-1, n*(2*n-1)).Reshape(heads, n, 2*n-1).Narrow(2, 0, n)
}
