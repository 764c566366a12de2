package llama

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
)

// gatherRoPE reads the settings for a layer type from the objects in which a config keeps them. A later one rules.
func (f *configFile) gatherRoPE(
	layerType string, theta float64, sources ...map[string]json.RawMessage,
) (*rotary.Settings, error) {
	r := &rotary.Settings{
		Type: "default", Theta: theta, Fraction: f.RotaryFraction, OriginalContext: f.Context, Truncate: true,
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
	return r, nil
}

// ropeOf completes and checks a family's settings for a layer type.
func ropeOf(family family, layerType string) (*rotary.Settings, error) {
	r, err := family.rope(layerType)
	if err != nil {
		return nil, err
	}
	f := family.file()
	r.OriginalContext = cmp.Or(f.OriginalContext, r.OriginalContext)
	if r.Factor == 0 && (r.Type == "yarn" || r.Type == "longrope") {
		r.Factor = float64(f.Context) / float64(r.OriginalContext)
	}
	headDim := cmp.Or(r.Dim, *f.HeadDim) // A family states it if its layer types differ.
	partial := r.Fraction != 1 && r.Type != "proportional"
	if r.Dim = headDim; partial {
		r.Dim = int(float64(headDim) * r.Fraction)
	}
	if r.Fraction <= 0 || r.Fraction > 1 || r.Dim == 0 || r.Dim%2 != 0 {
		return nil, fmt.Errorf("head_dim %d with partial_rotary_factor %v does not rotate whole pairs",
			headDim, r.Fraction)
	}
	return r, cmp.Or(f.refuseUnlessObeyed("partial_rotary_factor", partial), r.Check())
}
