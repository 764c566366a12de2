package vit

import (
	"cmp"
	"fmt"

	"github.com/wick/wick/models/internal/imagehead"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/models/internal/tower"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct{ file configFile }

type configFile struct {
	tower.VisionConfig
	ModelType string `json:"model_type"`

	// ViT's.
	Pooled           int    `json:"pooler_output_size"`
	PoolerActivation string `json:"pooler_act"`

	// DINOv2's.
	Ratio  float64 `json:"mlp_ratio"`
	SwiGLU bool    `json:"use_swiglu_ffn"`
}

func (f *configFile) isDINO() bool { return f.ModelType == "dinov2" }

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	f := configFile{PoolerActivation: "tanh", Ratio: 4}
	f.Config = tower.Config{Hidden: 768, Intermediate: 3072, Layers: 12, Heads: 12, Epsilon: 1e-12, Activation: "gelu"}
	f.ImageSize, f.PatchSize, f.Channels = 224, 16, 3
	err := settings.Read(data, "", &f)
	switch {
	case err != nil:
	case f.isDINO():
		f.PatchSize, f.Epsilon = 14, 1e-6
		err = settings.Decode(data, &f)
		if f.Intermediate = int(float64(f.Hidden) * f.Ratio); f.SwiGLU {
			f.Intermediate = (f.Intermediate*2/3 + 7) / 8 * 8
		}
	case f.ModelType == "vit":
		f.Pooled = cmp.Or(f.Pooled, f.Hidden)
		err = cmp.Or(f.Check(), settings.Size("pooler_output_size", f.Pooled, settings.MaxWidth),
			settings.Refuse(fmt.Sprintf("pooler_act %.40q", f.PoolerActivation), f.PoolerActivation != "tanh"))
	default:
		err = fmt.Errorf("model_type %q is not in the ViT family", f.ModelType)
	}
	return &Config{f}, cmp.Or(err, f.Check())
}

// ClassifierConfig describes a model with a classification head. Get one from [ParseClassifierConfig].
type ClassifierConfig struct{ head imagehead.Config[Config] }

// ParseClassifierConfig is [ParseConfig] for a classifier. It refuses a model with another head, or none.
func ParseClassifierConfig(configJSON []byte) (*ClassifierConfig, error) {
	head, err := imagehead.Parse(configJSON, ParseConfig)
	return &ClassifierConfig{head}, err
}
