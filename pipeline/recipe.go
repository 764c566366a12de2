package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/wick/wick/tensor"
)

// The settings files of sentence-transformers.
const (
	modulesFile  = "modules.json"
	sentenceFile = "sentence_bert_config.json"
	promptsFile  = "config_sentence_transformers.json"
)

// A recipe is what sentence-transformers does before and after an encoder.
type recipe struct {
	Lowercase     bool              `json:"do_lower_case"`
	Prompts       map[string]string `json:"prompts"`
	DefaultPrompt string            `json:"default_prompt_name"`

	pooling    []Pooling
	skipPrompt bool
	dense      []func(*tensor.Tensor) *tensor.Tensor
	normalize  bool
}

// vectors maps the tokens of a batch, [tokens, width], to a vector for each passage, not yet normalised.
func (c *recipe) vectors(x *tensor.Tensor, passages []passage) *tensor.Tensor {
	x = pool(x, passages, c.pooling)
	for _, layer := range c.dense {
		x = layer(x)
	}
	return x
}

func (c *recipe) choosePooling(override []Pooling) error {
	if len(override) > 0 {
		c.pooling = override
	} else if len(c.pooling) == 0 {
		c.pooling = []Pooling{PoolMean}
	}
	for _, kind := range c.pooling {
		if poolings[kind] == nil {
			return fmt.Errorf("%w: pooling by %q", errors.ErrUnsupported, kind)
		}
	}
	return nil
}

func (c *recipe) load(ctx context.Context, r *resources) error {
	var modules []struct{ Path, Type string }
	err := cmp.Or(r.readSettings(ctx, modulesFile, &modules), r.readSettings(ctx, sentenceFile, c), r.readSettings(ctx, promptsFile, c))
	if err != nil {
		return err
	}
	for i, module := range modules {
		switch kind := className(module.Type); {
		case kind == "Transformer" && i == 0:
		case kind == "Pooling" && i == 1:
			err = c.loadPooling(ctx, r, module.Path)
		case kind == "Dense" && i > 1 && !c.normalize:
			err = c.loadDense(ctx, r, module.Path)
		case kind == "Normalize" && i > 1:
			c.normalize = true
		default:
			err = fmt.Errorf("%w: a %s as module %d; it must be a Transformer, Pooling, any Dense and any Normalize, in that order",
				errors.ErrUnsupported, module.Type, i)
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", r.checkpoint.Name(), modulesFile, err)
		}
	}
	return nil
}

func (c *recipe) loadPooling(ctx context.Context, r *resources, folder string) error {
	var config struct {
		Mode          json.RawMessage `json:"pooling_mode"` // a name or a list; older files have the switches instead
		IncludePrompt *bool           `json:"include_prompt"`
		First         bool            `json:"pooling_mode_cls_token"`
		Max           bool            `json:"pooling_mode_max_tokens"`
		Mean          bool            `json:"pooling_mode_mean_tokens"`
		SqrtLength    bool            `json:"pooling_mode_mean_sqrt_len_tokens"`
		WeightedMean  bool            `json:"pooling_mode_weightedmean_tokens"`
		Last          bool            `json:"pooling_mode_lasttoken"`
	}
	if err := r.readJSON(ctx, path.Join(folder, "config.json"), &config); err != nil {
		return err
	}
	c.skipPrompt = config.IncludePrompt != nil && !*config.IncludePrompt
	if config.Mode != nil {
		if c.pooling = make([]Pooling, 1); json.Unmarshal(config.Mode, &c.pooling[0]) == nil {
			return nil
		}
		return json.Unmarshal(config.Mode, &c.pooling)
	}
	kinds := []Pooling{PoolFirst, PoolMax, PoolMean, PoolSqrtLength, PoolWeightedMean, PoolLast}
	for i, on := range []bool{config.First, config.Max, config.Mean, config.SqrtLength, config.WeightedMean, config.Last} {
		if on {
			c.pooling = append(c.pooling, kinds[i])
		}
	}
	return nil
}

func (c *recipe) loadDense(ctx context.Context, r *resources, folder string) error {
	config := struct {
		Activation string `json:"activation_function"`
		Residual   bool   `json:"use_residual"`
	}{Activation: "Tanh"}
	if err := r.readJSON(ctx, path.Join(folder, "config.json"), &config); err != nil {
		return err
	}
	activate, err := torchActivation(config.Activation)
	if err != nil {
		return err
	}
	weights, err := r.checkpoint.ReadTensors(ctx, path.Join(folder, "model.safetensors"), r.device)
	if err != nil {
		return err
	}
	weight, bias := weights["linear.weight"], weights["linear.bias"]
	if weight == nil || config.Residual {
		return fmt.Errorf("%w: %s is not a plain linear layer", errors.ErrUnsupported, folder)
	}
	c.dense = append(c.dense, func(x *tensor.Tensor) *tensor.Tensor { return activate(tensor.Linear(x, weight, bias)) })
	return nil
}

// torchActivation returns the function that a settings file names by its PyTorch class.
func torchActivation(class string) (func(*tensor.Tensor) *tensor.Tensor, error) {
	switch className(class) {
	case "Identity":
		return tensor.Identity.Forward, nil
	case "Tanh":
		return (*tensor.Tensor).Tanh, nil
	case "Sigmoid":
		return (*tensor.Tensor).Sigmoid, nil
	case "ReLU":
		return tensor.ReLU.Forward, nil
	case "GELU":
		return tensor.GELU.Forward, nil
	}
	return nil, fmt.Errorf("%w: the activation %s", errors.ErrUnsupported, class)
}

// className drops the Python module, which changes from version to version.
func className(qualified string) string { return qualified[strings.LastIndex(qualified, ".")+1:] }
