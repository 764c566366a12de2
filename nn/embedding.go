package nn

import "github.com/wick/wick/tensor"

// Embedding looks up a vector for each id. To tie an output head to it, use &Linear{Weight: embedding.Weight}.
type Embedding struct {
	Weight *tensor.Tensor // [count, width]
}

// LoadEmbedding loads "weight".
func LoadEmbedding(p Params, count, width int) *Embedding {
	return &Embedding{Weight: p.Get("weight", count, width)}
}

// Forward maps integer ids of any shape to [ids..., width].
func (e *Embedding) Forward(ids *tensor.Tensor) *tensor.Tensor {
	return tensor.Embedding(ids, e.Weight)
}
