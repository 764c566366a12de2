package pipeline

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/bert"
	"github.com/wick/wick/models/gpt2"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/models/mimi"
	"github.com/wick/wick/models/whisper"
)

// The models that each task can open, by the model_type in their config.json.

var languageModels = architectures[models.LanguageModel]{task: "text generation", byType: decoders()}

func decoders() map[string]architecture[models.LanguageModel] {
	byType := map[string]architecture[models.LanguageModel]{
		"gpt2": family[models.LanguageModel](gpt2.ParseConfig, gpt2.Load),
	}
	for _, modelType := range llama.ModelTypes() {
		byType[modelType] = family[models.LanguageModel](llama.ParseConfig, llama.Load)
	}
	return byType
}

var speechModels = architectures[models.SpeechModel]{
	task: "transcription",
	byType: map[string]architecture[models.SpeechModel]{
		"whisper": family[models.SpeechModel](whisper.ParseConfig, whisper.Load),
	},
}

var audioCodecs = architectures[models.Codec]{
	task: "coding audio",
	byType: map[string]architecture[models.Codec]{
		"mimi": family[models.Codec](mimi.ParseConfig, mimi.Load),
	},
}

// bertFamily lists an architecture under each type that package bert runs.
func bertFamily[Model any](a architecture[Model]) map[string]architecture[Model] {
	return map[string]architecture[Model]{"bert": a, "camembert": a, "distilbert": a, "roberta": a, "xlm-roberta": a}
}

var encoders = architectures[models.Encoder]{
	task:   "embedding",
	byType: bertFamily(family[models.Encoder](bert.ParseConfig, bert.Load)),
}

var classifiers = architectures[models.Classifier]{
	task:   "classification or reranking",
	byType: bertFamily(family[models.Classifier](bert.ParseClassifierConfig, bert.LoadClassifier)),
}
