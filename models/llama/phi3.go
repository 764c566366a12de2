package llama

import "github.com/wick/wick/models/internal/rotary"

func init() { register("phi3", newPhi3) }

// phi3 has Mistral's blocks, whose projections it stores fused. It may rotate only a part of each head, and extends its
// context with LongRoPE.
type phi3 struct{ mistral }

func newPhi3() *phi3 {
	f := &phi3{mistral{*newLlama()}}
	f.Vocab, f.Hidden, f.Intermediate, f.Context, f.Epsilon = 32064, 3072, 8192, 4096, 1e-5
	f.obeys = []string{"partial_rotary_factor"}
	return f
}

func (f *phi3) rope(layerType string) (*rotary.Settings, error) {
	r, err := f.mistral.rope(layerType)
	if err == nil && (r.Type == "su" || r.Type == "yarn") { // its early names for LongRoPE
		r.Type = "longrope"
	}
	return r, err
}
