package llama

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/models/internal/settings"
)

// A textHalf is a family that differs when it is the text half of a larger model.
type textHalf interface {
	// besideVision is called once its keys have been read.
	besideVision()
}

// registerBesideVision adds a model that also sees images, of which this package runs the text half. That is
// described under text_config, and is of one of textTypes, by default the first. tied is the default of the whole
// model's tie_word_embeddings.
func registerBesideVision(modelType string, tied bool, textTypes ...string) {
	families[modelType] = func(configJSON []byte) (family, error) {
		whole := struct {
			Text json.RawMessage `json:"text_config"`
			Tied bool            `json:"tie_word_embeddings"`
		}{Text: slices.Clone(configJSON), Tied: tied} // Without text_config, the keys stand at the top.
		var text struct {
			ModelType string `json:"model_type"`
		}
		if err := settings.Decode(configJSON, &whole); err != nil {
			return nil, err
		}
		if err := settings.Decode(whole.Text, &text); err != nil {
			return nil, fmt.Errorf("text_config: %w", err)
		}
		textType := cmp.Or(text.ModelType, modelType)
		if textType == modelType {
			textType = textTypes[0]
		} else if !slices.Contains(textTypes, textType) {
			return nil, fmt.Errorf("the model_type %.40q in text_config is not supported: use a model with %s",
				textType, strings.Join(textTypes, " or "))
		}
		f, err := families[textType](whole.Text)
		f.file().Tied = f.file().Tied || whole.Tied
		if half, ok := f.(textHalf); ok {
			half.besideVision()
		}
		return f, err
	}
}
