package pipeline

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/bart"
	"github.com/wick/wick/models/bert"
	"github.com/wick/wick/models/gpt2"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/models/mimi"
	"github.com/wick/wick/models/t5"
	"github.com/wick/wick/models/wav2vec2"
	"github.com/wick/wick/models/whisper"
)

// The models that each task can open, by the model_type in their config.json.

var languageModels = architectures[models.LanguageModel]{task: "text generation", byType: decoders()}.
	under([]string{"t5", "mt5"}, family[models.LanguageModel](t5.ParseConfig, t5.Load)).
	under([]string{"bart", "marian"}, family[models.LanguageModel](bart.ParseConfig, bart.Load))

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
		"whisper":  family[models.SpeechModel](whisper.ParseConfig, whisper.Load),
		"wav2vec2": nil, // only to be named among the choices: ctcModels opens it
	},
}

var ctcModels = architectures[models.CTCModel]{task: "transcription"}.
	under([]string{"wav2vec2"}, family[models.CTCModel](wav2vec2.ParseConfig, wav2vec2.Load))

var audioCodecs = architectures[models.Codec]{
	task: "coding audio",
	byType: map[string]architecture[models.Codec]{
		"mimi": family[models.Codec](mimi.ParseConfig, mimi.Load),
	},
}

// under lists an architecture under each of some types, beside those that are listed already.
func (a architectures[Model]) under(modelTypes []string, build architecture[Model]) architectures[Model] {
	if a.byType == nil {
		a.byType = map[string]architecture[Model]{}
	}
	for _, modelType := range modelTypes {
		a.byType[modelType] = build
	}
	return a
}

// readingDecoders are the language models that are also published to embed, rerank or classify.
var readingDecoders = []string{"gemma3_text", "llama", "mistral", "qwen2", "qwen3"}

var encoders = architectures[models.Encoder]{task: "embedding"}.
	under(bert.ModelTypes(), family[models.Encoder](bert.ParseConfig, bert.Load)).
	under(readingDecoders, family[models.Encoder](llama.ParseEncoderConfig, llama.LoadEncoder))

var classifiers = architectures[models.Classifier]{task: "classification or reranking"}.
	under(bert.ModelTypes(), family[models.Classifier](bert.ParseClassifierConfig, bert.LoadClassifier)).
	under(readingDecoders, family[models.Classifier](llama.ParseClassifierConfig, llama.LoadClassifier)).
	under([]string{"bart"}, family[models.Classifier](bart.ParseClassifierConfig, bart.LoadClassifier))

var tokenClassifiers = architectures[models.TokenClassifier]{task: "tagging or answering"}.
	under(bert.ModelTypes(), family[models.TokenClassifier](bert.ParseTokenClassifierConfig, bert.LoadTokenClassifier))
