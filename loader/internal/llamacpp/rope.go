package llamacpp

import (
	"cmp"
	"fmt"
	"maps"
	"math"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// These tensors hold a divisor for each frequency of RoPE.
const (
	ropeFactors      = "rope_freqs.weight" // Llama 3's scaling, worked out
	ropeLongFactors  = "rope_factors_long.weight"
	ropeShortFactors = "rope_factors_short.weight"
)

// ConfigTensors are the few small tensors that belong to config.json. File and Tokenizer read no other's data.
var ConfigTensors = []string{ropeFactors, ropeLongFactors, ropeShortFactors}

const (
	scalingKey         = "rope.scaling."
	originalContextKey = scalingKey + "original_context_length"
	yarnDampingKey     = scalingKey + "yarn_log_multiplier" // mscale_all_dim
)

// readRoPE returns what config.json would hold under rope_parameters.
func (m *Model) readRoPE(f *gguf.Fields, s shape) (object, error) {
	rope := object{"rope_type": "default", "rope_theta": f.Float("rope.freq_base", 10000)} // the format's own default
	dims := f.Int("rope.dimension_count", s.HeadDim)
	if dims != s.HeadDim {
		rope["partial_rotary_factor"] = (float64(dims) + 1e-9) / float64(s.HeadDim) // transformers rounds the product down
	}
	kind := gguf.Get(f, scalingKey+"type", "linear")
	factor := cmp.Or(f.Float(scalingKey+"factor", f.Float("rope.scale_linear", 0)), 1)
	gain, original := f.Float(scalingKey+"attn_factor", 1), f.Int(originalContextKey, s.Context)
	scaled := kind != "none" && factor != 1

	long, short := ropeLongFactors, ropeShortFactors
	if m.has(ropeFactors) { // LongRoPE with the same divisors at all lengths
		long, short, original = ropeFactors, ropeFactors, s.Context
	}
	switch {
	case m.has(long) || m.has(short) || kind == "longrope":
		if scaled && kind != "longrope" {
			f.Refuse(scalingKey+"factor", "scaling on top of "+long)
		}
		maps.Copy(rope, object{"rope_type": "longrope", "attention_factor": gain, "original_max_position_embeddings": original})
		for key, name := range map[string]string{"long_factor": long, "short_factor": short} {
			a := m.Arrays[name]
			if len(a.Shape) != 1 || a.Shape[0] != dims/2 {
				return nil, fmt.Errorf("%s must hold %d numbers, one for each frequency", name, dims/2)
			}
			divisors, err := a.Floats()
			if err != nil {
				return nil, err
			}
			rope[key] = divisors
		}
	case kind == "yarn":
		gain *= float32(yarnGain(float64(factor), 1) / yarnGain(float64(factor), float64(f.Float(yarnDampingKey, 0))))
		maps.Copy(rope, object{
			"rope_type": "yarn", "factor": factor, "original_max_position_embeddings": original,
			"attention_factor": f.Float(scalingKey+"yarn_attn_factor", gain),
			// Ollama's converter leaves out the "yarn_".
			"beta_fast": f.Float(scalingKey+"yarn_beta_fast", f.Float(scalingKey+"beta_fast", 32)),
			"beta_slow": f.Float(scalingKey+"yarn_beta_slow", f.Float(scalingKey+"beta_slow", 1)),
			"truncate":  gguf.Get(f, scalingKey+"yarn_truncate", true),
		})
		for _, key := range []string{scalingKey + "yarn_ext_factor", scalingKey + "extrapolation_factor"} {
			if f.Float(key, 1) != 1 {
				f.Refuse(key, "a part of YaRN's extrapolation")
			}
		}
	case kind != "linear" && kind != "none":
		f.Refuse(scalingKey+"type", fmt.Sprintf("%.40q", kind))
	case gain != 1:
		f.Refuse(scalingKey+"attn_factor", "a gain without YaRN or LongRoPE")
	case scaled:
		rope["rope_type"], rope["factor"] = "linear", factor
	}
	return rope, nil
}

func yarnGain(factor, weight float64) float64 { return 1 + 0.1*weight*math.Log(max(factor, 1)) }

// ropeSettings is rope_parameters, or the older rope_scaling, in config.json.
type ropeSettings struct {
	Type     string  `json:"rope_type"`
	OldType  string  `json:"type"`
	Theta    float64 `json:"rope_theta"`
	Partial  float64 `json:"partial_rotary_factor"`
	Factor   float64 `json:"factor"`
	Original int     `json:"original_max_position_embeddings"`
	Gain     float64 `json:"attention_factor"`

	Low  float64 `json:"low_freq_factor"`
	High float64 `json:"high_freq_factor"`

	BetaFast  float64 `json:"beta_fast"`
	BetaSlow  float64 `json:"beta_slow"`
	Weight    float64 `json:"mscale"`
	AllWeight float64 `json:"mscale_all_dim"`
	Truncate  *bool   `json:"truncate"`

	QueryGrowth float64 `json:"llama_4_scaling_beta"`

	Long  []float32 `json:"long_factor"`
	Short []float32 `json:"short_factor"`

	Sections []int `json:"mrope_section"`

	Full    *ropeSettings `json:"full_attention"`
	Sliding *ropeSettings `json:"sliding_attention"`
}

// rope returns the object in which the config keeps its settings.
func (c *settings) rope() ropeSettings { return *cmp.Or(c.Scaling, c.RoPE, &ropeSettings{}) }

// ropeFeatures are what llama.cpp implements for some architectures only.
type ropeFeatures int

const (
	partialRoPE ropeFeatures = 1 << iota
	llama3RoPE
	longRoPE
	slidingRoPE // a base of their own for sliding layers, which the architecture writes
)

// writeRoPE is the inverse of readRoPE.
func (e *exporter) writeRoPE(can ropeFeatures) error {
	c, r := e.config, e.config.rope()
	if r.Sliding != nil && (can&slidingRoPE == 0 || cmp.Or(r.Sliding.Type, "default") != "default") {
		return cannotExpress("RoPE settings of their own for sliding layers")
	}
	if r.Full != nil {
		r = *r.Full
	}
	theta, dims := cmp.Or(r.Theta, c.Theta), int(float64(c.HeadDim)*cmp.Or(r.Partial, c.Partial, 1))
	if dims <= 0 || dims > c.HeadDim || dims != c.HeadDim && can&partialRoPE == 0 {
		return cannotExpress("partial_rotary_factor")
	}
	original := cmp.Or(c.Original, r.Original, c.Context)
	factor := cmp.Or(r.Factor, float64(c.Context)/float64(original))
	e.set("rope.freq_base", theta)
	e.set("rope.dimension_count", dims)

	switch kind := cmp.Or(r.Type, r.OldType, "default"); {
	case kind == "default" || kind == "dynamic": // dynamic scaling starts only past the stated context
	case kind == "linear":
		e.set(scalingKey+"type", kind)
		e.set(scalingKey+"factor", factor)
	case kind == "llama3" && can&llama3RoPE != 0:
		e.Arrays[ropeFactors] = array.Vector(llama3Divisors(r, theta, dims, original))
	case kind == "yarn" && r.Long == nil:
		gain := yarnGain(factor, 1)
		if r.Weight != 0 && r.AllWeight != 0 {
			gain = yarnGain(factor, r.Weight) / yarnGain(factor, r.AllWeight)
		}
		e.set(scalingKey+"type", kind)
		e.set(scalingKey+"factor", factor)
		e.set(originalContextKey, original)
		e.set(scalingKey+"attn_factor", cmp.Or(r.Gain, gain)/yarnGain(factor, 1))
		e.set(scalingKey+"yarn_beta_fast", cmp.Or(r.BetaFast, 32))
		e.set(scalingKey+"yarn_beta_slow", cmp.Or(r.BetaSlow, 1))
		e.set(scalingKey+"yarn_truncate", r.Truncate == nil || *r.Truncate)
	case r.Long != nil && can&longRoPE != 0: // Phi-3 has called this "su" and "yarn"
		e.set(scalingKey+"type", "longrope")
		e.set(originalContextKey, original)
		e.set(scalingKey+"attn_factor", cmp.Or(r.Gain, math.Sqrt(1+math.Log(max(factor, 1))/math.Log(float64(original)))))
		e.Arrays[ropeLongFactors], e.Arrays[ropeShortFactors] = array.Vector(r.Long), array.Vector(r.Short)
	default:
		return cannotExpress(fmt.Sprintf("the rope_type %q", kind))
	}
	return nil
}

// llama3Divisors slows the waves that are long beside the original context, leaves the short ones, and blends between.
func llama3Divisors(r ropeSettings, theta float64, dims, original int) []float32 {
	divisors := make([]float32, dims/2)
	for i := range divisors {
		turns := float64(original) / (2 * math.Pi * math.Pow(theta, float64(2*i)/float64(dims)))
		kept := min(max((turns-r.Low)/(r.High-r.Low), 0), 1)
		divisors[i] = float32(1 / (kept + (1-kept)/r.Factor))
	}
	return divisors
}
