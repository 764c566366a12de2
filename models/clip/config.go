package clip

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wick/wick/models/internal/imagehead"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/models/internal/tower"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	isSigLIP  bool
	projected int // the width of CLIP's vectors
	vision    tower.VisionConfig
	text      *textConfig // nil for a vision tower alone
}

type textConfig struct {
	tower.Config
	Vocab     int `json:"vocab_size"`
	Positions int `json:"max_position_embeddings"`
	End       int `json:"eos_token_id"`    // CLIP's
	Projected int `json:"projection_size"` // SigLIP's
}

func clipDefaults() *Config {
	c := &Config{text: &textConfig{Vocab: 49408, Positions: 77, End: 49407}}
	c.vision.Config = tower.Config{
		Hidden: 768, Intermediate: 3072, Layers: 12, Heads: 12, Epsilon: 1e-5, Activation: "quick_gelu",
	}
	c.vision.ImageSize, c.vision.PatchSize, c.vision.Channels = 224, 32, 3
	c.text.Config = c.vision.Config
	c.text.Hidden, c.text.Intermediate, c.text.Heads = 512, 2048, 8
	return c
}

func sigLIPDefaults() *Config {
	vision := tower.SigLIPDefaults()
	return &Config{isSigLIP: true, vision: vision, text: &textConfig{Config: vision.Config, Vocab: 32000, Positions: 64}}
}

// ParseConfig reads the config.json of a whole model, or of its vision tower alone. It refuses, by name, a setting
// that would change the model's answers and is not implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	f := struct {
		ModelType string   `json:"model_type"`
		Classes   []string `json:"architectures"`
		Projected int      `json:"projection_dim"`

		Vision      *json.RawMessage `json:"vision_config"`
		Text        *json.RawMessage `json:"text_config"`
		OlderVision *json.RawMessage `json:"vision_config_dict"` // which replace the others
		OlderText   *json.RawMessage `json:"text_config_dict"`
	}{Projected: 512}
	err := settings.Read(data, "", &f)
	if err = cmp.Or(err, settings.Size("projection_dim", f.Projected, settings.MaxWidth)); err != nil {
		return nil, err
	}
	family, alone := strings.CutSuffix(f.ModelType, "_vision_model")
	c := clipDefaults()
	if family == "siglip" {
		c = sigLIPDefaults()
	} else if family != "clip" {
		return nil, fmt.Errorf("model_type %q is neither CLIP's nor SigLIP's", f.ModelType)
	}
	if c.projected = f.Projected; alone {
		c.text = nil
		err = settings.Decode(data, &c.vision)
		return c, cmp.Or(err, c.vision.Check())
	}
	none := new(json.RawMessage("{}"))
	err = settings.Decode(*cmp.Or(f.OlderVision, f.Vision, none), &c.vision)
	if err = cmp.Or(err, c.vision.Check()); err != nil {
		return nil, fmt.Errorf("vision_config: %w", err)
	}
	if strings.Contains(strings.Join(f.Classes, " "), "ForImageClassification") { // which is saved without the text tower
		c.text = nil
		return c, nil
	}
	err = settings.Decode(*cmp.Or(f.OlderText, f.Text, none), c.text)
	c.text.Projected = cmp.Or(c.text.Projected, c.text.Hidden)
	if err = cmp.Or(err, c.text.check()); err != nil {
		return nil, fmt.Errorf("text_config: %w", err)
	}
	return c, nil
}

func (c *textConfig) check() error {
	return cmp.Or(c.Check(),
		settings.Size("vocab_size", c.Vocab, settings.MaxVocab),
		settings.Size("max_position_embeddings", c.Positions, settings.MaxContext),
		settings.Size("projection_size", c.Projected, settings.MaxWidth),
	)
}

// ClassifierConfig describes a model with a classification head. Get one from [ParseClassifierConfig].
type ClassifierConfig struct{ head imagehead.Config[Config] }

// ParseClassifierConfig is [ParseConfig] for a classifier. It refuses a model with another head, or none.
func ParseClassifierConfig(configJSON []byte) (*ClassifierConfig, error) {
	head, err := imagehead.Parse(configJSON, ParseConfig)
	return &ClassifierConfig{head}, err
}
