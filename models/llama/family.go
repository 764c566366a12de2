package llama

import (
	"maps"
	"slices"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

// A family is a config.json, and the network that it describes. Each has a file, in which it embeds the family that it
// descends from, adds its own keys, and replaces the methods in which it differs.
type family interface {
	file() *configFile

	// prepare checks the family's own keys, once all have been read, and works out what follows from them.
	prepare() error
	// slides reports whether a layer has a sliding window when the config has no layer_types.
	slides(layer int) bool
	// rope gathers the settings of the rotary embeddings for fullAttention or slidingAttention.
	rope(layerType string) (*rotary.Settings, error)

	// loadEnds loads all of the model but its blocks.
	loadEnds(body, head nn.Params) decoder.Model
	loadBlock(p nn.Params, l layer) *decoder.Block
}

// families reads a config.json, by its model_type.
var families = map[string]func(configJSON []byte) (family, error){}

// register adds a family. defaults returns what transformers assumes for the keys that a config leaves out.
func register[Family family](modelType string, defaults func() Family) {
	families[modelType] = func(configJSON []byte) (family, error) {
		f := defaults()
		return f, settings.Decode(configJSON, f)
	}
}

// ModelTypes returns the values of model_type that [ParseConfig] accepts, sorted.
func ModelTypes() []string { return slices.Sorted(maps.Keys(families)) }
