package nn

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
