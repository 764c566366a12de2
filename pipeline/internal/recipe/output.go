package recipe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A Model is a models.Encoder, a models.Classifier or a models.TokenClassifier.
type Model interface {
	Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor
}

// A layered model also gives the output of its embeddings and of each layer.
type layered interface {
	HiddenStates(ids, segments *tensor.Tensor, step *nn.Step) []*tensor.Tensor
}

// An output is what the Transformer module takes from the encoder.
type output struct {
	feature string
	layer   int // among the hidden states; negative ones count from the end

	offersLayers bool // to the modules
	keepsLayers  bool // because the output or a module needs them

	pooled bool
	pooler *nn.Linear
}

func defaultOutput(head Head) output {
	features := [...]string{
		NoHead: tokenFeature, TextHead: scoreFeature, TokenHead: scoreFeature, LanguageHead: logitFeature,
	}
	return output{feature: features[head], layer: -1}
}

// choose takes a method_output_name: a field of transformers' result, or a list of keys that leads into one.
func (o *output) choose(name any, hasHead bool) error {
	keys, ok := name.([]any)
	if !ok {
		keys = []any{name}
	}
	switch is := func(field string, length int) bool { return len(keys) == length && keys[0] == field }; {
	case hasHead && is("logits", 1), !hasHead && is("last_hidden_state", 1):
		return nil
	case !hasHead && is("pooler_output", 1):
		o.pooled = true
		return nil
	case !hasHead && is("hidden_states", 2):
		if index, ok := keys[1].(float64); ok {
			o.layer, o.keepsLayers = int(index), true
			return nil
		}
	}
	return unsupported("the method_output_name %v", name)
}

func (o *output) load(ctx context.Context, c *loader.Checkpoint, dev *device.Device) error {
	if !o.pooled {
		return nil
	}
	weights, err := c.Weights(ctx)
	if err != nil {
		return err
	}
	infos := weights.Describe()
	i := slices.IndexFunc(infos, func(w loader.TensorInfo) bool {
		return strings.HasSuffix(w.Name, "pooler.dense.weight") && len(w.Shape) == 2
	})
	if i < 0 {
		return fmt.Errorf("%s: the method_output_name is pooler_output, and there is no weight pooler.dense", c.Name())
	}
	o.pooler, err = nn.Load(weights, dev, func(p nn.Params) *nn.Linear {
		return nn.LoadLinear(p.Sub(strings.TrimSuffix(infos[i].Name, ".weight")), infos[i].Shape[1], infos[i].Shape[0])
	})
	return err
}

// Check refuses a model that cannot give what the recipe takes from it.
func (r *Recipe) Check(model Model) error {
	if _, ok := model.(layered); r.output.keepsLayers && !ok {
		return unsupported("the settings ask for hidden_states, and a %T has no method HiddenStates", model)
	}
	return nil
}

func (o *output) forward(model Model, b *Batch) (x *tensor.Tensor) {
	if o.keepsLayers {
		b.layers = model.(layered).HiddenStates(b.IDs, b.Segments, b.Step)
		x = tensor.Stack(0, b.layers...).Select(0, o.layer)
	} else {
		x = model.Forward(b.IDs, b.Segments, b.Step)
	}
	if o.pooled {
		return o.pooler.Forward(pool([]string{"cls"}, true)(x, b)).Tanh()
	}
	return x
}
