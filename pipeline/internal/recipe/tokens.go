package recipe

import (
	"cmp"
	"errors"
	"strings"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// readLayerPooling reads a weighted mean over the encoder's layers. Unless config.json has output_hidden_states,
// sentence-transformers does not see those, and the module does nothing.
func (m *module) readLayerPooling(s settings, encoder *output) error {
	m.input, m.output = tokenFeature, tokenFeature
	if !encoder.offersLayers {
		m.forward = func(x *tensor.Tensor, _ *Batch) *tensor.Tensor { return x }
		return nil
	}
	encoder.keepsLayers = true
	config := struct {
		Depth int `json:"num_hidden_layers"`
		Start int `json:"layer_start"`
	}{12, 4}
	m.build = func(p nn.Params) layer {
		weights := p.Get("layer_weights", config.Depth+1-config.Start).To(tensor.F32)
		weights = weights.Div(weights.Sum()).Reshape(-1, 1, 1)
		return func(_ *tensor.Tensor, b *Batch) *tensor.Tensor {
			layers := tensor.Stack(0, b.layers...)
			return layers.Slice(0, config.Start, layers.Dim(0), 1).Mul(weights).Sum(0)
		}
	}
	return s.read("config.json", &config)
}

// readWordWeights reads a weight for each token id, such as its inverse document frequency.
func (m *module) readWordWeights(s settings) error {
	config := struct {
		Vocab   []string           `json:"vocab"`
		Weights map[string]float32 `json:"word_weights"`
		Unknown float32            `json:"unknown_word_weight"`
	}{Unknown: 1}
	if err := s.read("config.json", &config); err != nil {
		return err
	}
	table := make([]float32, len(config.Vocab))
	for id, word := range config.Vocab {
		table[id] = config.Unknown
		for _, spelling := range []string{strings.ToLower(word), word} {
			if weight, ok := config.Weights[spelling]; ok {
				table[id] = weight
			}
		}
	}
	m.input, m.output = tokenFeature, tokenFeature
	m.forward = func(x *tensor.Tensor, b *Batch) *tensor.Tensor {
		var weights []float32
		for _, id := range tensor.ToSlice[int](b.IDs) {
			weights = append(weights, table[id])
		}
		column := tensor.FromSlice(x, weights).Unsqueeze(1)
		b.weightSums = nil
		for _, text := range b.split(column) {
			b.weightSums = append(b.weightSums, text.Sum(0).ClampMin(1e-9))
		}
		return x.Mul(column)
	}
	return nil
}

// readCNN reads convolutions along each text, whose results are concatenated.
func (m *module) readCNN(s settings) error {
	config := struct {
		In      int   `json:"in_embedding_dimension"`
		OlderIn int   `json:"in_word_embedding_dimension"`
		Out     int   `json:"out_channels"`
		Kernels []int `json:"kernel_sizes"`
		Strides []int `json:"stride_sizes"`
	}{Out: 256, Kernels: []int{1, 3, 5}}
	if err := s.read("cnn_config.json", &config); err != nil {
		return err
	}
	if len(config.Kernels) == 0 || config.Strides != nil && len(config.Strides) != len(config.Kernels) {
		return s.blame(errors.New("there must be some kernel_sizes, and as many stride_sizes"))
	}
	m.input, m.output = tokenFeature, tokenFeature
	m.build = func(p nn.Params) layer {
		convs := make([]*nn.Conv1d, len(config.Kernels))
		for i, kernel := range config.Kernels {
			opts := tensor.ConvOptions{Padding: (kernel - 1) / 2}
			if config.Strides != nil {
				opts.Stride = config.Strides[i]
			}
			in := cmp.Or(config.In, config.OlderIn)
			convs[i] = nn.LoadConv1d(p.Sub("convs").Index(i), in, config.Out, kernel, opts)
		}
		return func(x *tensor.Tensor, b *Batch) *tensor.Tensor { return convolve(convs, x, b) }
	}
	return nil
}

func convolve(convs []*nn.Conv1d, x *tensor.Tensor, b *Batch) *tensor.Tensor {
	texts := b.split(x)
	for i, text := range texts {
		var channels []*tensor.Tensor
		for _, conv := range convs {
			channels = append(channels, conv.Forward(text.Transpose(0, 1)))
		}
		texts[i] = tensor.Cat(0, channels...).Transpose(0, 1)
		b.lengths[i] = texts[i].Dim(0)
	}
	return tensor.Cat(0, texts...)
}
