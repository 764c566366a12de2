package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

type config struct {
	Type          string  `json:"model_type"`
	Activation    string  `json:"hidden_act"`
	VocabSize     int     `json:"vocab_size"`
	ContextLength int     `json:"max_position_embeddings"`
	Layers        int     `json:"num_hidden_layers"`
	Hidden        int     `json:"hidden_size"`
	Intermediate  int     `json:"intermediate_size"`
	Heads         int     `json:"num_attention_heads"`
	KeyHeads      int     `json:"num_key_value_heads"`
	HeadDim       int     `json:"head_dim"`
	Eps           float64 `json:"rms_norm_eps"`
	Tied          bool    `json:"tie_word_embeddings"`
	RoPE          struct {
		Type  string  `json:"rope_type"`
		Theta float64 `json:"rope_theta"`
	} `json:"rope_parameters"`

	// Before version 5, transformers kept the settings of RoPE here.
	OldTheta   float64 `json:"rope_theta"`
	OldScaling any     `json:"rope_scaling"`
}

// parseConfig reads a config.json, and refuses one whose answers this model would get wrong.
func parseConfig(data []byte) (*config, error) {
	c := &config{Activation: "silu", Eps: 1e-6, OldTheta: 10000}
	if err := json.Unmarshal(data, c); err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	if c.Type != "llama" || c.Activation != "silu" || c.OldScaling != nil || cmp.Or(c.RoPE.Type, "default") != "default" {
		return nil, errors.New("this example runs only a model of type llama, with SiLU and unscaled RoPE")
	}
	if c.Layers < 1 || c.Heads < 1 {
		return nil, errors.New("config.json: num_hidden_layers and num_attention_heads must be positive")
	}
	c.KeyHeads = cmp.Or(c.KeyHeads, c.Heads)
	c.HeadDim = cmp.Or(c.HeadDim, c.Hidden/c.Heads)
	c.RoPE.Theta = cmp.Or(c.RoPE.Theta, c.OldTheta)
	return c, nil
}

type block struct {
	attentionNorm, mlpNorm *nn.RMSNorm
	attention              *nn.SelfAttention
	mlp                    *nn.GatedMLP
}

func loadBlock(p nn.Params, c *config, rope *nn.RoPE) *block {
	return &block{
		attentionNorm: nn.LoadRMSNorm(p.Sub("input_layernorm"), c.Hidden, c.Eps),
		attention: &nn.SelfAttention{
			Query:   nn.LoadLinear(p.Sub("self_attn.q_proj"), c.Hidden, c.Heads*c.HeadDim),
			Key:     nn.LoadLinear(p.Sub("self_attn.k_proj"), c.Hidden, c.KeyHeads*c.HeadDim),
			Value:   nn.LoadLinear(p.Sub("self_attn.v_proj"), c.Hidden, c.KeyHeads*c.HeadDim),
			Output:  nn.LoadLinear(p.Sub("self_attn.o_proj"), c.Heads*c.HeadDim, c.Hidden),
			HeadDim: c.HeadDim, Causal: true, RoPE: rope,
		},
		mlpNorm: nn.LoadRMSNorm(p.Sub("post_attention_layernorm"), c.Hidden, c.Eps),
		mlp: &nn.GatedMLP{
			Gate:       nn.LoadLinear(p.Sub("mlp.gate_proj"), c.Hidden, c.Intermediate),
			Up:         nn.LoadLinear(p.Sub("mlp.up_proj"), c.Hidden, c.Intermediate),
			Down:       nn.LoadLinear(p.Sub("mlp.down_proj"), c.Intermediate, c.Hidden),
			Activation: tensor.SiLU,
		},
	}
}

// llama is a models.LanguageModel.
type llama struct {
	config    *config
	embedding *nn.Embedding
	blocks    []*block
	norm      *nn.RMSNorm
	head      *nn.Linear
}

func loadLlama(p nn.Params, c *config) *llama {
	m := &llama{config: c, norm: nn.LoadRMSNorm(p.Sub("model.norm"), c.Hidden, c.Eps)}
	m.embedding, m.head = nn.LoadEmbeddingAndHead(p.Sub("model.embed_tokens"), p.Sub("lm_head"), c.VocabSize, c.Hidden, c.Tied)
	rope := nn.NewRoPE(c.HeadDim, c.RoPE.Theta)
	for i := range c.Layers {
		m.blocks = append(m.blocks, loadBlock(p.Sub("model.layers").Index(i), c, rope))
	}
	return m
}

func (m *llama) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	// Chain frees each block's intermediate results as soon as the block is done.
	x := tensor.Chain(m.embedding.Forward(ids), m.blocks, func(b *block, x *tensor.Tensor) *tensor.Tensor {
		x = x.Add(b.attention.Forward(b.attentionNorm.Forward(x), step)) // [tokens, hidden]
		return x.Add(b.mlp.Forward(b.mlpNorm.Forward(x)))
	})
	return m.head.Forward(m.norm.Forward(step.Outputs(x))) // [outputs, vocabulary]
}

func (m *llama) Info() models.LanguageInfo {
	return models.LanguageInfo{VocabSize: m.config.VocabSize, ContextLength: m.config.ContextLength}
}
