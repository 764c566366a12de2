package t5

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// leastContext is the length that Wick allows where a config states less. Nothing in T5 depends on it, and
// transformers has no limit.
const leastContext = 4096

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	vocab, hidden, intermediate  int
	heads, headDim               int
	encoderLayers, decoderLayers int
	buckets, maxDistance         int
	context, start               int
	epsilon                      float64
	activation                   tensor.Activation
	gated                        bool
	scaled                       bool // the head's input is divided by √hidden, as in the first T5
	tied                         bool // the checkpoint need not have a head of its own
}

// ParseConfig reads the config.json of a T5 or an mT5. It refuses, by name, a setting that would change the model's
// answers and is not implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

type file struct {
	ModelType     string   `json:"model_type"`
	Classes       []string `json:"architectures"`
	Vocab         int      `json:"vocab_size"`
	Hidden        int      `json:"d_model"`
	HeadDim       int      `json:"d_kv"`
	Intermediate  int      `json:"d_ff"`
	Layers        int      `json:"num_layers"`
	DecoderLayers *int     `json:"num_decoder_layers"`
	Heads         int      `json:"num_heads"`
	Buckets       int      `json:"relative_attention_num_buckets"`
	MaxDistance   int      `json:"relative_attention_max_distance"`
	Positions     int      `json:"n_positions"`
	Start         int      `json:"decoder_start_token_id"`
	Epsilon       float64  `json:"layer_norm_epsilon"`
	FeedForward   string   `json:"feed_forward_proj"`
	Tied          bool     `json:"tie_word_embeddings"`

	// transformers derives these from the two above, unless they are stated.
	Activation string `json:"dense_act_fn"`
	Gated      *bool  `json:"is_gated_act"`
	Scaled     *bool  `json:"scale_decoder_outputs"`
}

func readFile(data []byte) (f file, err error) {
	if err := settings.Read(data, "", &f); err != nil {
		return f, err
	}
	switch f.ModelType {
	case "t5":
		f = file{Vocab: 32128, Intermediate: 2048, Layers: 6, Heads: 8, FeedForward: "relu"}
	case "mt5":
		f = file{Vocab: 250112, Intermediate: 1024, Layers: 8, Heads: 6, FeedForward: "gated-gelu"}
	default:
		return f, fmt.Errorf("model_type is %q, not t5 or mt5", f.ModelType)
	}
	f.Hidden, f.HeadDim, f.Buckets, f.MaxDistance, f.Epsilon, f.Tied = 512, 64, 32, 128, 1e-6, true
	return f, settings.Decode(data, &f)
}

func parseConfig(data []byte) (*Config, error) {
	f, err := readFile(data)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(f.Classes, func(class string) bool { return strings.HasSuffix(class, "EncoderModel") }) {
		return nil, errors.New("architectures says that this is T5's encoder alone, which is not supported")
	}
	activation, gated := strings.CutPrefix(f.FeedForward, "gated-")
	if gated && activation == "gelu" {
		activation = "gelu_new"
	}
	c := &Config{
		vocab: f.Vocab, hidden: f.Hidden, intermediate: f.Intermediate, heads: f.Heads, headDim: f.HeadDim,
		encoderLayers: f.Layers, decoderLayers: *cmp.Or(f.DecoderLayers, &f.Layers),
		buckets: f.Buckets, maxDistance: f.MaxDistance, context: max(f.Positions, leastContext), start: f.Start,
		epsilon: f.Epsilon, gated: *cmp.Or(f.Gated, &gated), tied: f.Tied,
		scaled: f.ModelType == "t5" && *cmp.Or(f.Scaled, &f.Tied),
	}
	if f.Activation != "" {
		c.activation, err = settings.Activation("dense_act_fn", f.Activation)
	} else {
		c.activation, err = settings.Activation("feed_forward_proj", activation)
	}
	return c, cmp.Or(err, c.check())
}

func (c *Config) check() error {
	const mostDistance = 1 << 16 // bounds the table of biases
	var err error
	switch {
	case c.buckets < 4 || c.maxDistance <= c.buckets/2:
		err = fmt.Errorf("relative_attention_num_buckets (%d) must be at least 4, and under twice "+
			"relative_attention_max_distance (%d)", c.buckets, c.maxDistance)
	case c.start < 0 || c.start >= c.vocab:
		err = fmt.Errorf("decoder_start_token_id %d is outside the vocabulary of %d", c.start, c.vocab)
	}
	return cmp.Or(
		settings.Size("vocab_size", c.vocab, settings.MaxVocab),
		settings.Size("d_model", c.hidden, settings.MaxWidth),
		settings.Size("d_ff", c.intermediate, settings.MaxWidth),
		settings.Size("num_heads", c.heads, settings.MaxHeads),
		settings.Size("d_kv", c.headDim, settings.MaxHeads),
		settings.Size("num_layers", c.encoderLayers, settings.MaxLayers),
		settings.Size("num_decoder_layers", c.decoderLayers, settings.MaxLayers),
		settings.Size("relative_attention_max_distance", c.maxDistance, mostDistance),
		settings.Size("n_positions", c.context, settings.MaxContext),
		settings.Positive("layer_norm_epsilon", c.epsilon),
		err,
	)
}
