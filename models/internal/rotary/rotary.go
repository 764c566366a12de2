// Package rotary builds rotary embeddings, scaled or not, from the settings in a config.json.
package rotary

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

// Settings are those of one kind of layer's rotary embeddings, under the keys of rope_parameters.
type Settings struct {
	Type            string   `json:"rope_type"`
	OldType         string   `json:"type"`
	Theta           float64  `json:"rope_theta"`
	Fraction        float64  `json:"partial_rotary_factor"`
	Factor          float64  `json:"factor"`
	OriginalContext int      `json:"original_max_position_embeddings"`
	AttentionFactor *float64 `json:"attention_factor"`

	LowFrequency  float64 `json:"low_freq_factor"` // llama3
	HighFrequency float64 `json:"high_freq_factor"`

	BetaFast     float64 `json:"beta_fast"` // yarn
	BetaSlow     float64 `json:"beta_slow"`
	MScale       float64 `json:"mscale"`
	MScaleAllDim float64 `json:"mscale_all_dim"`
	Truncate     bool    `json:"truncate"`

	ShortFactors []float32 `json:"short_factor"` // longrope
	LongFactors  []float32 `json:"long_factor"`

	Sections    []int `json:"mrope_section"` // the pairs that turn with time, height and width
	Interleaved bool  `json:"-"`             // the family takes positions on those axes, whose pairs alternate

	QueryGrowth float64 `json:"llama_4_scaling_beta"` // for the family to apply, if it has it

	Dim int `json:"-"` // the elements of a head that turn
}

// Check refuses a type that is not implemented, and values that make no sense.
func (r *Settings) Check() error {
	if r.Theta <= 1 {
		return fmt.Errorf("rope_theta is %v, and must be above 1", r.Theta)
	}
	scaled := cmp.Or(
		settings.Size("original_max_position_embeddings", r.OriginalContext, settings.MaxContext),
		settings.Positive("the RoPE factor", r.Factor),
	)
	if r.AttentionFactor != nil {
		scaled = cmp.Or(scaled, settings.Positive("attention_factor", *r.AttentionFactor))
	}
	switch r.Type {
	case "default", "dynamic": // Dynamic scaling sets in only past max_position_embeddings.
		return nil
	case "linear":
		return scaled
	case "proportional":
		return settings.Positive("the RoPE factor", cmp.Or(r.Factor, 1))
	case "yarn":
		return cmp.Or(scaled, settings.Positive("beta_fast", cmp.Or(r.BetaFast, 1)),
			settings.Positive("beta_slow", cmp.Or(r.BetaSlow, 1)))
	case "llama3":
		return cmp.Or(scaled, settings.Positive("low_freq_factor", r.LowFrequency),
			settings.Positive("high_freq_factor", r.HighFrequency))
	case "longrope":
		for _, factors := range [][]float32{r.ShortFactors, r.LongFactors} {
			if len(factors) != r.Dim/2 || slices.Min(factors) <= 0 {
				return fmt.Errorf("short_factor and long_factor must each hold %d positive numbers", r.Dim/2)
			}
		}
		return scaled
	}
	const known = "default, linear, dynamic, llama3, yarn, longrope or proportional"
	return fmt.Errorf("rope_type %q is not supported: use a model with %s", r.Type, known)
}

// ContextLength returns the most tokens in a sequence, given max_position_embeddings.
func (r *Settings) ContextLength(stated int) int {
	switch {
	case r.Type == "yarn": // Qwen's instructions add the scaling and leave the stated length as it was.
		return max(stated, int(min(r.Factor*float64(r.OriginalContext), settings.MaxContext)))
	case r.HasTwoSets():
		return min(stated, r.OriginalContext)
	}
	return stated
}

// HasTwoSets reports whether the frequencies change when a sequence outgrows the original context.
func (r *Settings) HasTwoSets() bool {
	return r.Type == "longrope" && !slices.Equal(r.ShortFactors, r.LongFactors)
}

// Build returns the embeddings for sequences of up to contextLength tokens. Every kind of scaling slows the pairs
// down, so that a longer sequence turns them no further than training did; they differ in which pairs, and how much.
// Built for its original context, LongRoPE goes on past it with its other set.
func (r *Settings) Build(contextLength int) *nn.RoPE {
	rope := nn.NewRoPE(r.Dim, r.Theta)
	for pair, frequency := range rope.Frequencies {
		switch r.Type {
		case "linear":
			frequency = r.slowed(frequency, 1)
		case "proportional": // Only the fastest pairs turn.
			if frequency /= float32(cmp.Or(r.Factor, 1)); pair >= int(r.Fraction*float64(r.Dim))/2 {
				frequency = 0
			}
		case "llama3":
			frequency = r.slowed(frequency, r.llama3Share(frequency))
		case "yarn":
			frequency = r.slowed(frequency, r.yarnShare(pair))
		case "longrope":
			if contextLength > r.OriginalContext {
				frequency /= r.LongFactors[pair]
			} else {
				frequency /= r.ShortFactors[pair]
			}
		}
		rope.Frequencies[pair] = frequency
	}
	if r.HasTwoSets() && contextLength == r.OriginalContext {
		rope.Long, rope.ShortContext = r.Build(contextLength+1).Frequencies, contextLength
	}
	rope.Scale, rope.Axes = r.magnitude(), r.axes()
	return rope
}

// axes gives the pairs to time, height and width in turn. Once an axis has had its section, time takes its turns.
func (r *Settings) axes() []int {
	if !r.Interleaved {
		return nil
	}
	axes := make([]int, r.Dim/2)
	for pair := range axes {
		if axis := pair % 3; pair/3 < r.Sections[axis] {
			axes[pair] = axis
		}
	}
	return axes
}

// slowed blends a frequency with a share, held between 0 and 1, of the same frequency divided by the factor.
func (r *Settings) slowed(frequency float32, share float64) float32 {
	share = min(max(share, 0), 1)
	return float32(float64(frequency) * (1 - share + share/r.Factor))
}

// llama3Share falls from 1 to 0 as a pair's turns within the original context rise from the low to the high factor.
func (r *Settings) llama3Share(frequency float32) float64 {
	turns := float64(r.OriginalContext) * float64(frequency) / (2 * math.Pi)
	if turns <= r.LowFrequency {
		return 1
	}
	return (r.HighFrequency - turns) / max(r.HighFrequency-r.LowFrequency, math.SmallestNonzeroFloat64)
}

// yarnShare rises from 0 at the pair that turns beta_fast times within the original context, to 1 at the one that
// turns beta_slow times.
func (r *Settings) yarnShare(pair int) float64 {
	pairThatTurns := func(turns float64) float64 {
		return float64(r.Dim) * math.Log(float64(r.OriginalContext)/(2*math.Pi*turns)) / (2 * math.Log(r.Theta))
	}
	first, last := pairThatTurns(cmp.Or(r.BetaFast, 32)), pairThatTurns(cmp.Or(r.BetaSlow, 1))
	if r.Truncate {
		first, last = math.Floor(first), math.Ceil(last)
	}
	first, last = max(first, 0), min(last, float64(r.Dim-1))
	return (float64(pair) - first) / cmp.Or(last-first, 0.001)
}

// magnitude returns the factor on queries and keys that keeps attention as sharp over the longer context.
func (r *Settings) magnitude() float64 {
	growth := math.Log(max(r.Factor, 1))
	switch {
	case r.Type != "yarn" && r.Type != "longrope":
		return 1
	case r.AttentionFactor != nil:
		return *r.AttentionFactor
	case r.Type == "longrope":
		return math.Sqrt(1 + growth/math.Log(float64(max(r.OriginalContext, 2))))
	case r.MScale != 0 && r.MScaleAllDim != 0:
		return (1 + 0.1*r.MScale*growth) / (1 + 0.1*r.MScaleAllDim*growth)
	}
	return 1 + 0.1*growth
}
