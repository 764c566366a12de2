package bert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A family is a config.json, and the network that it describes. Each has a file, in which it embeds the family that it
// descends from, adds its own keys, and replaces the methods in which it differs.
type family interface {
	file() *configFile

	// rename moves the keys that the family spells in its own way to where BERT has them.
	rename()
	// prepare checks the family's own keys, once the shared ones are known to be sound.
	prepare() error

	// load loads the model without a head, from under its prefix.
	load(p nn.Params) *Model
	// loadTextHead and loadTokenHead load what maps the vector of a text, or of a token, to logits.
	loadTextHead(p nn.Params, labels int) nn.Sequential
	loadTokenHead(p nn.Params, name string, labels int) nn.Sequential
}

// families holds, by model_type, what transformers assumes for the keys that a config leaves out.
var families = map[string]func() family{}

func register[Family family](modelType string, defaults func() Family) {
	families[modelType] = func() family { return defaults() }
}

// ModelTypes returns the values of model_type that [ParseConfig] accepts, sorted.
func ModelTypes() []string { return slices.Sorted(maps.Keys(families)) }

// Config describes a model. Get one from [ParseConfig].
type Config struct{ family family }

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	var named struct {
		ModelType string `json:"model_type"`
	}
	if err := settings.Read(data, "", &named); err != nil {
		return nil, err
	}
	defaults, ok := families[named.ModelType]
	if !ok {
		return nil, fmt.Errorf("model_type %q is not in the BERT family: use one of %s",
			named.ModelType, strings.Join(ModelTypes(), ", "))
	}
	f := defaults()
	if err := settings.Decode(data, f); err != nil {
		return nil, err
	}
	f.rename()
	if err := f.file().complete(); err != nil {
		return nil, err
	}
	return &Config{f}, f.prepare()
}

// configFile holds the keys of config.json that the families share, and what follows from them.
type configFile struct {
	Vocab        int     `json:"vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	Segments     int     `json:"type_vocab_size"`
	Padding      int     `json:"pad_token_id"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	Epsilon      float64 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Decoder      bool    `json:"is_decoder"`

	names            names
	headDim          int
	activation       tensor.Activation
	poolerActivation nn.Func

	skipsPadding bool // positions count from just after the padding id, and pass over it
	oneSegment   bool // every token counts as in the first
	poolsMean    bool // a classifier reads the mean of a text's tokens, and not the first
}

// names are those of a family's weights.
type names struct {
	prefix, layers                           string // the body within a model with a head; its list of blocks
	query, key, value, output, attentionNorm string
	up, down, mlpNorm                        string
	pooler, head                             string // of a sequence classifier; there may be no pooler
}

func (f *configFile) file() *configFile { return f }

func (f *configFile) complete() (err error) {
	f.activation, err = settings.Activation("the activation", f.Activation)
	err = cmp.Or(err,
		settings.Size("vocab_size", f.Vocab, settings.MaxVocab),
		settings.Size("max_position_embeddings", f.Positions, settings.MaxContext),
		settings.Size("the hidden size", f.Hidden, settings.MaxWidth),
		settings.Size("the intermediate size", f.Intermediate, settings.MaxWidth),
		settings.Size("the number of layers", f.Layers, settings.MaxLayers),
		settings.Size("the number of heads", f.Heads, settings.MaxHeads),
		settings.Multiple("the hidden size", f.Hidden, "the number of heads", f.Heads),
		settings.Positive("layer_norm_eps", f.Epsilon),
		settings.Refuse(fmt.Sprintf("position_embedding_type %q", f.PositionType), f.PositionType != "absolute"),
		settings.Refuse("is_decoder", f.Decoder),
	)
	switch {
	case err != nil:
		return err
	case f.skipsPadding && (f.Padding < 0 || f.Padding+1 >= f.Positions):
		return fmt.Errorf("pad_token_id %d leaves none of the %d positions", f.Padding, f.Positions)
	}
	f.headDim, f.oneSegment = f.Hidden/f.Heads, f.Segments == 1
	return nil
}

// readRoPE reads rotary settings from the objects in which a config keeps them. A later one rules.
func (f *configFile) readRoPE(theta float64, sources ...json.RawMessage) (*rotary.Settings, error) {
	r := &rotary.Settings{Theta: theta, Fraction: 1, OriginalContext: f.Positions, Truncate: true, Dim: f.headDim}
	for _, source := range sources {
		if source == nil {
			continue
		}
		if err := settings.Decode(source, r); err != nil {
			return nil, err
		}
	}
	r.Type = cmp.Or(r.Type, r.OldType, "default")
	return r, cmp.Or(
		settings.Multiple("the size of a head", f.headDim, "a rotary pair", 2),
		settings.Refuse("partial_rotary_factor", r.Fraction != 1),
		settings.Refuse("rope_type longrope", r.Type == "longrope"),
		r.Check(),
	)
}
