package llama

func init() { register("qwen2", newQwen2) }

// qwen2 is Llama with biases on its queries, keys and values. Its upper layers may have a sliding window.
type qwen2 struct {
	llama
	UseWindow        bool `json:"use_sliding_window"`
	FirstWindowLayer int  `json:"max_window_layers"`
}

func newQwen2() *qwen2 {
	f := &qwen2{llama: *newLlama(), FirstWindowLayer: 28}
	f.Vocab, f.Intermediate, f.KVHeads, f.Context, f.Window = 151936, 22016, new(32), 32768, new(4096)
	return f
}

func (f *qwen2) prepare() error {
	f.AttentionBias = true // whatever the config says
	return f.llama.prepare()
}

func (f *qwen2) slides(layer int) bool {
	return f.UseWindow && f.Window != nil && layer >= f.FirstWindowLayer
}
