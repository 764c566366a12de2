package bert

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { register("bert", newBERT) }

// bert is a post-norm transformer with learned positions.
type bert struct{ configFile }

func newBERT() *bert {
	return &bert{configFile{
		Vocab: 30522, Positions: 512, Segments: 2, Padding: 1, Hidden: 768, Intermediate: 3072, Layers: 12, Heads: 12,
		Epsilon: 1e-12, Activation: "gelu", PositionType: "absolute", poolerActivation: (*tensor.Tensor).Tanh,
		names: names{
			prefix: "bert", layers: "encoder.layer",
			query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
			output: "attention.output.dense", attentionNorm: "attention.output.LayerNorm",
			up: "intermediate.dense", down: "output.dense", mlpNorm: "output.LayerNorm",
			pooler: "bert.pooler.dense", head: "classifier",
		},
	}}
}

func (f *bert) rename()        {}
func (f *bert) prepare() error { return nil }

func (f *bert) load(p nn.Params) *Model {
	return f.stack(p, f.loadEmbeddings(p.Sub("embeddings")), func(p nn.Params, _ int) block {
		return f.postNormBlock(p, f.loadAttention(p), f.loadMLP(p))
	})
}

func (f *bert) stack(p nn.Params, e *embeddings, loadBlock func(p nn.Params, index int) block) *Model {
	m := &Model{embeddings: e}
	for i := range f.Layers {
		m.blocks = append(m.blocks, loadBlock(p.Sub(f.names.layers).Index(i), i))
	}
	return m
}

func (f *bert) loadEmbeddings(p nn.Params) *embeddings {
	e := f.loadTables(p, f.Hidden)
	e.positions = nn.LoadEmbedding(p.Sub("position_embeddings"), f.Positions, f.Hidden)
	e.after = nn.Sequential{f.loadNorm(p.Sub("LayerNorm"))}
	return e
}

func (f *bert) loadNorm(p nn.Params) *nn.LayerNorm { return nn.LoadLayerNorm(p, f.Hidden, f.Epsilon) }

func (f *bert) loadAttention(p nn.Params) *nn.SelfAttention {
	load := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), f.Hidden, f.Hidden) }
	n := f.names
	return &nn.SelfAttention{
		Query: load(n.query), Key: load(n.key), Value: load(n.value), Output: load(n.output), HeadDim: f.headDim,
	}
}

// loadRotaryAttention is for the families that keep queries, keys and values in one matrix, and turn the first two.
func (f *bert) loadRotaryAttention(p nn.Params, rope *nn.RoPE) *nn.SelfAttention {
	qkv := nn.LoadLinear(p.Sub("attn.Wqkv"), f.Hidden, 3*f.Hidden).Split(f.Hidden, f.Hidden, f.Hidden)
	output := nn.LoadLinear(p.Sub(f.names.output), f.Hidden, f.Hidden)
	return &nn.SelfAttention{Query: qkv[0], Key: qkv[1], Value: qkv[2], Output: output, HeadDim: f.headDim, RoPE: rope}
}

func (f *bert) loadMLP(p nn.Params) *nn.MLP {
	return &nn.MLP{
		Up:         nn.LoadLinear(p.Sub(f.names.up), f.Hidden, f.Intermediate),
		Down:       nn.LoadLinear(p.Sub(f.names.down), f.Intermediate, f.Hidden),
		Activation: f.activation,
	}
}

func (f *bert) loadTextHead(p nn.Params, labels int) (head nn.Sequential) {
	if f.names.pooler != "" {
		head = nn.Sequential{nn.LoadLinear(p.Sub(f.names.pooler), f.Hidden, f.Hidden), f.poolerActivation}
	}
	return append(head, nn.LoadLinear(p.Sub(f.names.head), f.Hidden, labels))
}

func (f *bert) loadTokenHead(p nn.Params, name string, labels int) nn.Sequential {
	return nn.Sequential{nn.LoadLinear(p.Sub(name), f.Hidden, labels)}
}

// A mixer carries information between the tokens of each sequence, as nn.SelfAttention does.
type mixer interface {
	Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor
}

// A postNormBlock normalises the stream after adding each branch to it.
type postNormBlock struct {
	attention              mixer
	mlp                    nn.Layer
	attentionNorm, mlpNorm *nn.LayerNorm
}

func (f *bert) postNormBlock(p nn.Params, attention mixer, mlp nn.Layer) block {
	return &postNormBlock{attention, mlp, f.loadNorm(p.Sub(f.names.attentionNorm)), f.loadNorm(p.Sub(f.names.mlpNorm))}
}

func (b *postNormBlock) Forward(x *tensor.Tensor, step *nn.Step, rows []int) *tensor.Tensor {
	x = b.attentionNorm.Forward(selectRows(x.Add(b.attention.Forward(x, step)), rows))
	return b.mlpNorm.Forward(x.Add(b.mlp.Forward(x)))
}
