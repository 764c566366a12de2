// Package detr implements DETR: a ResNet, a transformer over its features, and learned queries that each find an object
// or none.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load.
package detr

import (
	"math"
	"slices"

	"github.com/wick/wick/models/internal/backbone"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Model is a models.Detector. It holds no state, so many goroutines can share it.
type Model struct {
	features         nn.Sequential
	encoder, decoder []*layer
	queries          *tensor.Tensor // [queries, hidden]: their positions
	norm             *nn.LayerNorm
	classes          *nn.Linear
	boxes            nn.Sequential
	config           *Config
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that are
// missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	f, body, relu := &c.file, p.Sub("model"), nn.Func(tensor.ReLU.Forward)
	projection := nn.LoadConv2d(body.Sub("input_projection"), c.backbone.Width(), f.Hidden, 1, tensor.Conv2dOptions{})
	queries := nn.LoadEmbedding(body.Sub("query_position_embeddings"), f.Queries, f.Hidden)
	boxLayer := func(i, out int) nn.Layer {
		return nn.LoadLinear(p.Sub("bbox_predictor.layers").Index(i), f.Hidden, out)
	}
	m := &Model{
		features: append(backbone.Load(body.Sub("backbone.conv_encoder.model"), c.backbone), projection),
		queries:  queries.Forward(tensor.Arange(p, tensor.I32, 0, f.Queries, 1)),
		norm:     c.loadNorm(body.Sub("decoder.layernorm")),
		classes:  nn.LoadLinear(p.Sub("class_labels_classifier"), f.Hidden, len(c.labels)+1),
		boxes:    nn.Sequential{boxLayer(0, f.Hidden), relu, boxLayer(1, f.Hidden), relu, boxLayer(2, 4)},
		config:   c,
	}
	for i := range f.EncoderLayers {
		m.encoder = append(m.encoder, c.loadEncoderLayer(body.Sub("encoder.layers").Index(i)))
	}
	for i := range f.DecoderLayers {
		m.decoder = append(m.decoder, c.loadDecoderLayer(body.Sub("decoder.layers").Index(i)))
	}
	return m
}

// Forward maps pixels, [batch, 3, height, width], to transformers' logits, [batch, queries, labels+1], the last for no
// object, and its pred_boxes, [batch, queries, 4]: the centre and the size, as fractions of the picture.
func (m *Model) Forward(pixels *tensor.Tensor) (logits, boxes *tensor.Tensor) {
	x := tensor.Scoped(pixels, m.decode)
	return m.classes.Forward(x), m.boxes.Forward(x).Sigmoid()
}

// decode returns what each query has found, [batch, queries, hidden].
func (m *Model) decode(pixels *tensor.Tensor) *tensor.Tensor {
	grid := m.features.Forward(pixels).Permute(0, 2, 3, 1) // [batch, rows, columns, hidden]
	places := sinePositions(grid)
	memory := tensor.Chain(grid.Flatten(1, 2), m.encoder, func(l *layer, x *tensor.Tensor) *tensor.Tensor {
		return l.feedForward(l.self.forward(x, places, x.Add(places), x))
	})
	keys := memory.Add(places)
	x := tensor.Zeros(pixels, tensor.F32, pixels.Dim(0), m.queries.Dim(0), m.queries.Dim(1))
	return m.norm.Forward(tensor.Chain(x, m.decoder, func(l *layer, x *tensor.Tensor) *tensor.Tensor {
		x = l.self.forward(x, m.queries, x.Add(m.queries), x)
		if x = l.feedForward(l.cross.forward(x, m.queries, keys, memory)); m.config.file.NormsEach {
			return m.norm.Forward(x)
		}
		return x
	}))
}

// sinePositions returns [rows×columns, hidden] for a grid. Half a vector is waves of the row, half of the column.
func sinePositions(grid *tensor.Tensor) *tensor.Tensor {
	rows, columns, half := grid.Dim(1), grid.Dim(2), grid.Dim(3)/2
	waves := func(length int) *tensor.Tensor {
		values := make([]float32, 0, length*half)
		for at := range length {
			turn := float64(at+1) / (float64(length) + 1e-6) * 2 * math.Pi
			for i := 0; i < half; i += 2 {
				sin, cos := math.Sincos(turn / math.Pow(10000, float64(i)/float64(half)))
				values = append(values, float32(sin), float32(cos))
			}
		}
		return tensor.FromSlice(grid, values, length, half)
	}
	down, across := waves(rows).Unsqueeze(1), waves(columns).Unsqueeze(0)
	return tensor.Cat(2, down.Expand(rows, columns, half), across.Expand(rows, columns, half)).Flatten(0, 1)
}

// Detect implements models.Detector.
func (m *Model) Detect(pixels *tensor.Tensor) (scores, boxes *tensor.Tensor) {
	logits, boxes := m.Forward(pixels)
	centre, reach := boxes.Narrow(2, 0, 2), boxes.Narrow(2, 2, 2).MulScalar(0.5)
	return logits.Softmax(2).Narrow(2, 0, len(m.config.labels)), tensor.Cat(2, centre.Sub(reach), centre.Add(reach))
}

// Labels names what the model finds.
func (m *Model) Labels() []string { return slices.Clone(m.config.labels) }
