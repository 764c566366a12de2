// Package models declares what package pipeline needs of a model for each task: a [LanguageModel] or an
// [EncoderDecoder] to generate, an [Encoder] to embed, a [Classifier] to rerank or classify, a [TokenClassifier] to
// tag or answer, a [SpeechModel] or a [CTCModel] to transcribe and a [Codec] to code sound. Pictures take an
// [ImageClassifier], an [ImageEncoder] or a [Detector].
//
// The folders below it hold the built-in families. A model of your own needs only the same methods: pass it to
// pipeline.NewGenerator or its kin, or have pipeline.Architecture build it from a checkpoint.
package models
