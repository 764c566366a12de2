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

// LoadEmbeddingAndHead loads the two ends of a language model: the "weight" that turns ids into vectors, and the one
// that turns vectors into logits. If they are tied, a checkpoint that holds only one of the two serves for both.
func LoadEmbeddingAndHead(embedding, head Params, count, width int, tied bool) (*Embedding, *Linear) {
	weight := head // A bias is never tied.
	if tied && !head.Has("weight") {
		weight = embedding
	} else if tied && !embedding.Has("weight") {
		embedding = head
	}
	return LoadEmbedding(embedding, count, width), &Linear{Weight: weight.Get("weight", count, width), Bias: loadBias(head, "bias", count)}
}
