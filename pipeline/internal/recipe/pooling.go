package recipe

import (
	"encoding/json"
	"math"

	"github.com/wick/wick/tensor"
)

// A span is the tokens of one text that are pooled.
type span struct {
	x        *tensor.Tensor // [tokens, width]
	position int            // of the first
	weight   *tensor.Tensor // what a mean divides by if the tokens have been weighted, [1]; or nil
}

// poolings map a span to [width].
var poolings = map[string]func(span) *tensor.Tensor{
	"cls":       func(s span) *tensor.Tensor { return s.x.Select(0, 0) },
	"lasttoken": func(s span) *tensor.Tensor { return s.x.Select(0, -1) },
	"max":       func(s span) *tensor.Tensor { return s.x.Max(0) },
	"mean": func(s span) *tensor.Tensor {
		if s.weight != nil {
			return s.x.Sum(0).Div(s.weight)
		}
		return s.x.Mean(0)
	},
	"mean_sqrt_len_tokens": func(s span) *tensor.Tensor {
		if s.weight != nil {
			return s.x.Sum(0).Div(s.weight.Sqrt())
		}
		return s.x.Sum(0).DivScalar(math.Sqrt(float64(s.x.Dim(0))))
	},
	"weightedmean": func(s span) *tensor.Tensor {
		positions := tensor.Arange(s.x, tensor.F32, s.position+1, s.position+1+s.x.Dim(0), 1)
		if s.weight == nil {
			s.weight = positions.Sum(0)
		}
		return s.x.Mul(positions.Unsqueeze(1)).Sum(0).Div(s.weight)
	},
}

func checkPooling(kinds []string) error {
	for _, kind := range kinds {
		if poolings[kind] == nil {
			return unsupported("pooling by %q", kind)
		}
	}
	return nil
}

// pool returns the layer that maps [tokens, width] to [texts, len(kinds)*width]. No kinds mean the mean.
func pool(kinds []string, withPrompt bool) layer {
	if len(kinds) == 0 {
		kinds = []string{"mean"}
	}
	return func(x *tensor.Tensor, b *Batch) *tensor.Tensor {
		var vectors []*tensor.Tensor
		for i, text := range b.split(x) {
			s := span{x: text}
			if !withPrompt {
				s.position = min(b.Prompts[i], text.Dim(0)-1)
				s.x = text.Narrow(0, s.position, text.Dim(0)-s.position)
			}
			if b.weightSums != nil {
				s.weight = b.weightSums[i]
			}
			for _, kind := range kinds {
				vectors = append(vectors, poolings[kind](s))
			}
		}
		return tensor.Stack(0, vectors...).Reshape(len(b.lengths), -1)
	}
}

func (m *module) readPooling(s settings, kinds []string) error {
	config := poolingSettings{WithPrompt: true}
	if err := s.read("config.json", &config); err != nil {
		return err
	}
	if len(kinds) == 0 {
		kinds = config.kinds()
	}
	m.input, m.forward = tokenFeature, pool(kinds, config.WithPrompt)
	return s.blame(checkPooling(kinds))
}

type poolingSettings struct {
	Modes      modes `json:"pooling_mode"` // Older files have the switches instead.
	WithPrompt bool  `json:"include_prompt"`

	First        bool `json:"pooling_mode_cls_token"`
	Max          bool `json:"pooling_mode_max_tokens"`
	Mean         bool `json:"pooling_mode_mean_tokens"`
	SqrtLength   bool `json:"pooling_mode_mean_sqrt_len_tokens"`
	WeightedMean bool `json:"pooling_mode_weightedmean_tokens"`
	Last         bool `json:"pooling_mode_lasttoken"`
}

func (p poolingSettings) kinds() (kinds []string) {
	if p.Modes != nil {
		return p.Modes
	}
	names := []string{"cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"}
	for i, on := range []bool{p.First, p.Max, p.Mean, p.SqrtLength, p.WeightedMean, p.Last} {
		if on {
			kinds = append(kinds, names[i])
		}
	}
	return kinds
}

// modes is a name or a list of them.
type modes []string

func (m *modes) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]string)(m))
}
