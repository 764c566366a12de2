package bert

func init() {
	register("camembert", newRoBERTa)
	register("xlm-roberta", newRoBERTa)
	register("roberta", func() *bert {
		f := newRoBERTa()
		f.Vocab = 50265
		return f
	})
}

// newRoBERTa returns BERT with positions that start after the padding id, and the pooler inside the classifier.
func newRoBERTa() *bert {
	f := newBERT()
	f.names.prefix, f.names.pooler, f.names.head = "roberta", "classifier.dense", "classifier.out_proj"
	f.skipsPadding = true
	return f
}
