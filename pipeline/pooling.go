package pipeline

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
func Pool(kinds ...Pooling) Option {
	var names []string
	for _, kind := range kinds {
		names = append(names, string(kind))
	}
	return func(o *options) { o.pooling = names }
}
