package llamacpp

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"

	"github.com/wick/wick/loader/internal/array"
)

// besideVision returns the source of a model that also sees images, given that of its text half, which is all that is
// written. tied is the default of the whole model's tie_word_embeddings.
func besideVision(tied bool, text source) source {
	return func(fields rawObject) (settings, error) {
		var half rawObject
		if json.Unmarshal(fields["text_config"], &half) != nil || half == nil {
			return settings{}, errors.New("text_config in config.json is not an object")
		}
		if stated := string(fields["tie_word_embeddings"]); stated == "true" || tied && stated != "false" {
			half["tie_word_embeddings"] = json.RawMessage("true")
		}
		clear(fields)
		maps.Copy(fields, half)
		return text(fields)
	}
}

// towerWeight matches transformers' names for the weights that a language model has for images and sound.
var towerWeight = regexp.MustCompile(`^model\.(vision_model|connector)\.|` +
	`(^|\.)((vision|audio)_tower|multi_modal_projector|embed_(vision|audio)|vision_embedder|visual)\.`)

var towerName = regexp.MustCompile(`^(v|a|mm|model\.vision_tower)\.`)

// dropTowers removes the encoders of images and sound and their projectors, which Ollama's converter keeps in the same
// file as the text half. It reports whether there were any.
func (m *Model) dropTowers() bool {
	all := len(m.Arrays)
	maps.DeleteFunc(m.Arrays, func(name string, _ array.Array) bool { return towerName.MatchString(name) })
	return len(m.Arrays) < all
}
