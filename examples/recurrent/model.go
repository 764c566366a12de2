package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

type config struct {
	Type          string   `json:"model_type"`
	VocabSize     int      `json:"vocab_size"`
	ContextLength int      `json:"max_position_embeddings"`
	Hidden        int      `json:"hidden_size"`
	HeadDim       int      `json:"head_dim"`
	Kernel        int      `json:"conv_kernel"`
	Window        int      `json:"sliding_window"`
	Layers        []string `json:"layer_types"`
}

func parseConfig(data []byte) (*config, error) {
	c := new(config)
	if err := json.Unmarshal(data, c); err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	if c.Type != "recurrent_example" {
		return nil, errors.New("this example runs only a model of type recurrent_example")
	}
	return c, nil
}

// A mixer is a layer through which tokens reach later ones.
type mixer interface {
	Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor
}

type block struct {
	norm  *nn.RMSNorm
	mixer mixer
}

type model struct {
	config *config
	embed  *nn.Embedding
	blocks []block
	norm   *nn.RMSNorm
	head   *nn.Linear
}

func loadModel(p nn.Params, c *config) *model {
	const eps = 1e-6
	m := &model{
		config: c,
		embed:  nn.LoadEmbedding(p.Sub("embed"), c.VocabSize, c.Hidden),
		norm:   nn.LoadRMSNorm(p.Sub("norm"), c.Hidden, eps),
		head:   nn.LoadLinear(p.Sub("head"), c.Hidden, c.VocabSize),
	}
	for i, kind := range c.Layers {
		b := block{norm: nn.LoadRMSNorm(p.Sub("norms").Index(i), c.Hidden, eps)}
		if kind == "recurrence" {
			b.mixer = loadRecurrence(p.Sub("mixers").Index(i), c)
		} else {
			b.mixer = loadAttention(p.Sub("mixers").Index(i), c)
		}
		m.blocks = append(m.blocks, b)
	}
	return m
}

func loadAttention(p nn.Params, c *config) *nn.SelfAttention {
	square := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), c.Hidden, c.Hidden) }
	return &nn.SelfAttention{
		Query: square("q"), Key: square("k"), Value: square("v"), Output: square("out"),
		HeadDim: c.HeadDim, Causal: true, Window: c.Window,
	}
}

func (m *model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x := step.Splice(m.embed.Forward(ids)) // [tokens, hidden]
	x = tensor.Chain(x, m.blocks, func(b block, x *tensor.Tensor) *tensor.Tensor {
		return x.Add(b.mixer.Forward(b.norm.Forward(x), step))
	})
	return m.head.Forward(m.norm.Forward(step.Outputs(x)))
}

func (m *model) Info() models.LanguageInfo {
	return models.LanguageInfo{VocabSize: m.config.VocabSize, ContextLength: m.config.ContextLength, SpanWidth: m.config.Hidden}
}
