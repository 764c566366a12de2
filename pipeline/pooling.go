package pipeline

import (
	"math"

	"github.com/wick/wick/tensor"
)

// Pooling is a way to make one vector of those of a text's tokens. The values are sentence-transformers' names.
type Pooling string

// The kinds of pooling.
const (
	PoolFirst        Pooling = "cls"
	PoolLast         Pooling = "lasttoken"
	PoolMax          Pooling = "max"
	PoolMean         Pooling = "mean"
	PoolSqrtLength   Pooling = "mean_sqrt_len_tokens" // the sum over the square root of the length
	PoolWeightedMean Pooling = "weightedmean"         // each token weighs as much as its position, from 1
)

// Pool replaces the pooling of an [Embedder]. The results of several kinds are concatenated.
func Pool(kinds ...Pooling) Option { return func(o *options) { o.pooling = kinds } }

// poolings map x, [tokens, width], whose first token is at the given position, to [width].
var poolings = map[Pooling]func(x *tensor.Tensor, position int) *tensor.Tensor{
	PoolFirst: func(x *tensor.Tensor, _ int) *tensor.Tensor { return x.Select(0, 0) },
	PoolLast:  func(x *tensor.Tensor, _ int) *tensor.Tensor { return x.Select(0, -1) },
	PoolMax:   func(x *tensor.Tensor, _ int) *tensor.Tensor { return x.Max(0) },
	PoolMean:  func(x *tensor.Tensor, _ int) *tensor.Tensor { return x.Mean(0) },
	PoolSqrtLength: func(x *tensor.Tensor, _ int) *tensor.Tensor {
		return x.Sum(0).DivScalar(math.Sqrt(float64(x.Dim(0))))
	},
	PoolWeightedMean: func(x *tensor.Tensor, position int) *tensor.Tensor {
		weights := tensor.Arange(x, tensor.F32, position+1, position+1+x.Dim(0), 1)
		return x.Mul(weights.Unsqueeze(1)).Sum(0).Div(weights.Sum(0))
	},
}

// pool maps the tokens of a batch, [tokens, width], to [passages, len(kinds)*width].
func pool(x *tensor.Tensor, passages []passage, kinds []Pooling) *tensor.Tensor {
	var vectors []*tensor.Tensor
	start := 0
	for _, p := range passages {
		skip := min(p.unpooled, len(p.IDs)-1)
		for _, kind := range kinds {
			vectors = append(vectors, poolings[kind](x.Narrow(0, start+skip, len(p.IDs)-skip), skip))
		}
		start += len(p.IDs)
	}
	return tensor.Stack(0, vectors...).Reshape(len(passages), -1)
}
