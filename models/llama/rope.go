package llama

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
)

// rotary gathers the settings for a layer type from wherever the config keeps them.
func (f *configFile) rotary(layerType string) (*rotary.Settings, error) {
	r := &rotary.Settings{
		Type: "default", Theta: f.Theta, Fraction: f.RotaryFraction, OriginalContext: f.Context, Truncate: true,
	}
	sources := []map[string]json.RawMessage{f.RoPEParameters, f.RoPEScaling}
	if f.ModelType == "gemma3_text" && layerType == slidingAttention {
		r.Theta, sources = f.SlidingTheta, sources[:1] // rope_scaling is for its full layers alone
	}
	for _, source := range sources {
		data := source[layerType]
		if source[fullAttention] == nil && source[slidingAttention] == nil {
			data, _ = json.Marshal(source) // It was just decoded.
		}
		if data == nil {
			continue
		}
		earlier := r.Type
		r.Type, r.OldType = "", ""
		if err := settings.Decode(data, r); err != nil {
			return nil, err
		}
		r.Type = cmp.Or(r.Type, r.OldType, earlier)
	}

	if f.ModelType == "phi3" && (r.Type == "su" || r.Type == "yarn") { // Its early names for LongRoPE.
		r.Type = "longrope"
	}
	r.OriginalContext = cmp.Or(f.OriginalContext, r.OriginalContext)
	if r.Factor == 0 && (r.Type == "yarn" || r.Type == "longrope") {
		r.Factor = float64(f.Context) / float64(r.OriginalContext)
	}
	r.Dim = int(float64(*f.HeadDim) * r.Fraction)
	if r.Fraction <= 0 || r.Fraction > 1 || r.Dim == 0 || r.Dim%2 != 0 {
		return nil, fmt.Errorf("head_dim %d with partial_rotary_factor %v does not rotate whole pairs", *f.HeadDim, r.Fraction)
	}
	return r, cmp.Or(settings.Refuse("partial_rotary_factor", r.Fraction != 1 && f.ModelType != "phi3"), r.Check())
}
