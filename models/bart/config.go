package bart

import (
	"cmp"
	"fmt"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	vocab, hidden, positions int
	encoder, decoder         stackConfig
	activation               tensor.Activation
	scaled                   bool // embeddings are multiplied by √hidden
	tied                     bool // both stacks and the head share one embedding
	start, end               int  // the decoder's first token, and a text's last
	marian                   bool
}

type stackConfig struct{ layers, heads, intermediate int }

// ParseConfig reads the config.json of a BART or a Marian. It refuses, by name, a setting that would change the
// model's answers and is not implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	f := struct {
		ModelType     string `json:"model_type"`
		Vocab         int    `json:"vocab_size"`
		Hidden        int    `json:"d_model"`
		Positions     int    `json:"max_position_embeddings"`
		EncoderLayers int    `json:"encoder_layers"`
		EncoderHeads  int    `json:"encoder_attention_heads"`
		EncoderFFN    int    `json:"encoder_ffn_dim"`
		DecoderLayers int    `json:"decoder_layers"`
		DecoderHeads  int    `json:"decoder_attention_heads"`
		DecoderFFN    int    `json:"decoder_ffn_dim"`
		Activation    string `json:"activation_function"`
		Scaled        bool   `json:"scale_embedding"`
		Tied          bool   `json:"tie_word_embeddings"`
		Start         int    `json:"decoder_start_token_id"`
		End           int    `json:"eos_token_id"`

		DecoderVocab int `json:"decoder_vocab_size"` // Marian's
	}{
		Vocab: 50265, Hidden: 1024, Positions: 1024, Activation: "gelu", Tied: true, Start: 2, End: 2,
		EncoderLayers: 12, EncoderHeads: 16, EncoderFFN: 4096, DecoderLayers: 12, DecoderHeads: 16, DecoderFFN: 4096,
	}
	if err := settings.Read(data, "", &f); err != nil {
		return nil, err
	}
	switch f.ModelType {
	case "bart":
	case "marian":
		f.Vocab, f.Start = 58101, 58100
		_ = settings.Decode(data, &f) // It has just been read.
	default:
		return nil, fmt.Errorf("model_type is %q, not bart or marian", f.ModelType)
	}
	c := &Config{
		vocab: f.Vocab, hidden: f.Hidden, positions: f.Positions, scaled: f.Scaled, tied: f.Tied,
		start: f.Start, end: f.End, marian: f.ModelType == "marian",
		encoder: stackConfig{f.EncoderLayers, f.EncoderHeads, f.EncoderFFN},
		decoder: stackConfig{f.DecoderLayers, f.DecoderHeads, f.DecoderFFN},
	}
	var err, startErr, marianErr error
	if c.marian {
		marianErr = c.checkMarian(f.DecoderVocab)
	}
	c.activation, err = settings.Activation("activation_function", f.Activation)
	if c.start < 0 || c.start >= c.vocab {
		startErr = fmt.Errorf("decoder_start_token_id %d is outside the vocabulary of %d", c.start, c.vocab)
	}
	return c, cmp.Or(err,
		settings.Size("vocab_size", c.vocab, settings.MaxVocab),
		settings.Size("d_model", c.hidden, settings.MaxWidth),
		settings.Size("max_position_embeddings", c.positions, settings.MaxContext),
		c.encoder.check("encoder", c.hidden),
		c.decoder.check("decoder", c.hidden),
		startErr, marianErr,
	)
}

func (s stackConfig) check(name string, hidden int) error {
	return cmp.Or(
		settings.Size(name+"_layers", s.layers, settings.MaxLayers),
		settings.Size(name+"_attention_heads", s.heads, settings.MaxHeads),
		settings.Size(name+"_ffn_dim", s.intermediate, settings.MaxWidth),
		settings.Multiple("d_model", hidden, name+"_attention_heads", s.heads),
	)
}
