package vlm

import (
	"cmp"
	"fmt"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/vision"
)

var centred = vision.Settings{Scale: 1. / 255, Mean: [3]float64{0.5, 0.5, 0.5}, Std: [3]float64{0.5, 0.5, 0.5}}

// readScaling reads a processor's own keys into own, and returns the settings that all have.
func readScaling(
	processorJSON []byte, defaults vision.Settings, filter vision.Filter, own any,
) (vision.Settings, error) {
	steps := struct {
		Resize bool `json:"do_resize"`
	}{true}
	defaults.Filter = filter
	scaling, err := defaults.Read(processorJSON)
	err = cmp.Or(settings.Decode(processorJSON, own), settings.Decode(processorJSON, &steps), err)
	return scaling, cmp.Or(err, settings.Refuse("do_resize = false", !steps.Resize))
}

// agree checks a setting of the processor against what the config implies.
func agree(key string, stated, needed int) error {
	if stated != needed {
		return fmt.Errorf("%s is %d, and the model's config.json needs %d", key, stated, needed)
	}
	return nil
}

// readVisionConfig decodes the vision_config of a config.json over its defaults.
func readVisionConfig(configJSON []byte, into any) error {
	return settings.Decode(configJSON, &struct {
		Vision any `json:"vision_config"`
	}{into})
}
