package llama

func init() {
	register("mistral", newMistral)
	register("ministral", newMistral) // Its configs have layer_types.
}

// mistral is Llama with a sliding window in every layer.
type mistral struct{ llama }

func newMistral() *mistral {
	f := &mistral{*newLlama()}
	f.Intermediate, f.KVHeads, f.Context, f.Window = 14336, new(8), 131072, new(4096)
	return f
}

func (f *mistral) slides(int) bool { return f.Window != nil }
