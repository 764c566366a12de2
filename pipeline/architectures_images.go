package pipeline

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/clip"
	"github.com/wick/wick/models/detr"
	"github.com/wick/wick/models/resnet"
	"github.com/wick/wick/models/vit"
)

var imageEncoders = architectures[models.ImageEncoder]{
	task: "embedding pictures",
	byType: imageFamilies(
		family[models.ImageEncoder](vit.ParseConfig, vit.Load),
		family[models.ImageEncoder](resnet.ParseConfig, resnet.Load),
		family[models.ImageEncoder](clip.ParseConfig, clip.Load),
	),
}

var imageClassifiers = architectures[models.ImageClassifier]{
	task: "classifying pictures",
	byType: imageFamilies(
		family[models.ImageClassifier](vit.ParseClassifierConfig, vit.LoadClassifier),
		family[models.ImageClassifier](resnet.ParseClassifierConfig, resnet.LoadClassifier),
		family[models.ImageClassifier](clip.ParseClassifierConfig, clip.LoadClassifier),
	),
}

// imageFamilies lists the architectures of three packages under each type that they run.
func imageFamilies[Model any](vit, resnet, clip architecture[Model]) map[string]architecture[Model] {
	return map[string]architecture[Model]{
		"vit": vit, "dinov2": vit, "resnet": resnet,
		"clip": clip, "clip_vision_model": clip, "siglip": clip, "siglip_vision_model": clip,
	}
}

var detectors = architectures[models.Detector]{
	task:   "detecting objects",
	byType: map[string]architecture[models.Detector]{"detr": family[models.Detector](detr.ParseConfig, detr.Load)},
}

// classifiesImages reports whether a checkpoint was saved with a classification head for pictures.
func classifiesImages(config []byte, o options) bool {
	var head struct{ Architectures []string }
	_ = json.Unmarshal(config, &head) // The model's own parser names whatever is malformed.
	hasHead := slices.ContainsFunc(head.Architectures, func(class string) bool {
		return strings.HasSuffix(class, "ForImageClassification")
	})
	return imageClassifiers.covers(config, o) && (hasHead || o.architecture != nil)
}

// isDualEncoder reports whether a checkpoint has a tower for texts beside that for pictures.
func isDualEncoder(config []byte, o options) bool {
	if o.architecture != nil {
		return o.builds.Implements(reflect.TypeFor[models.DualEncoder]())
	}
	return (modelType(config) == "clip" || modelType(config) == "siglip") && !classifiesImages(config, o)
}
