package whisper

import (
	"cmp"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	vocab, melBins, hidden int
	encoder, decoder       stackConfig
	activation             tensor.Activation
	tied                   bool // the head is the embedding
}

type stackConfig struct {
	layers, heads, intermediate, positions int
}

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	f := struct {
		Vocab           int    `json:"vocab_size"`
		MelBins         int    `json:"num_mel_bins"`
		Hidden          int    `json:"d_model"`
		EncoderLayers   int    `json:"encoder_layers"`
		EncoderHeads    int    `json:"encoder_attention_heads"`
		EncoderFFN      int    `json:"encoder_ffn_dim"`
		SourcePositions int    `json:"max_source_positions"`
		DecoderLayers   int    `json:"decoder_layers"`
		DecoderHeads    int    `json:"decoder_attention_heads"`
		DecoderFFN      int    `json:"decoder_ffn_dim"`
		TargetPositions int    `json:"max_target_positions"`
		Activation      string `json:"activation_function"`
		Tied            bool   `json:"tie_word_embeddings"`
	}{
		Vocab: 51865, MelBins: 80, Hidden: 384, Activation: "gelu", Tied: true,
		EncoderLayers: 4, EncoderHeads: 6, EncoderFFN: 1536, SourcePositions: 1500,
		DecoderLayers: 4, DecoderHeads: 6, DecoderFFN: 1536, TargetPositions: 448,
	}
	if err := settings.Read(data, "whisper", &f); err != nil {
		return nil, err
	}
	c := &Config{
		vocab: f.Vocab, melBins: f.MelBins, hidden: f.Hidden, tied: f.Tied,
		encoder: stackConfig{f.EncoderLayers, f.EncoderHeads, f.EncoderFFN, f.SourcePositions},
		decoder: stackConfig{f.DecoderLayers, f.DecoderHeads, f.DecoderFFN, f.TargetPositions},
	}
	var err error
	c.activation, err = settings.Activation("activation_function", f.Activation)
	return c, cmp.Or(err,
		settings.Size("vocab_size", c.vocab, settings.MaxVocab),
		settings.Size("num_mel_bins", c.melBins, settings.MaxWidth),
		settings.Size("d_model", c.hidden, settings.MaxWidth),
		c.encoder.check("encoder", "max_source_positions", c.hidden),
		c.decoder.check("decoder", "max_target_positions", c.hidden),
	)
}

func (s stackConfig) check(name, positionsKey string, hidden int) error {
	return cmp.Or(
		settings.Size(name+"_layers", s.layers, settings.MaxLayers),
		settings.Size(name+"_attention_heads", s.heads, settings.MaxHeads),
		settings.Size(name+"_ffn_dim", s.intermediate, settings.MaxWidth),
		settings.Size(positionsKey, s.positions, settings.MaxContext),
		settings.Multiple("d_model", hidden, name+"_attention_heads", s.heads),
	)
}
