// Package pipeline does whole tasks with a model. It is the only package that most programs need.
//
//   - [OpenGenerator] continues text and answers conversations.
//   - [OpenEmbedder] turns texts or pictures into vectors.
//   - [OpenReranker] orders texts for a query.
//   - [OpenClassifier] labels texts.
//   - [OpenTagger] finds the entities in texts.
//   - [OpenAnswerer] finds the answer to a question in a text.
//   - [OpenImageClassifier] labels pictures.
//   - [OpenDetector] finds the objects in pictures.
//   - [OpenTranscriber] writes down speech.
//   - [OpenCodec] turns sound into codes, and back.
//
// Each takes the same [Option] values, and the names that [loader.Open] takes: a model on the Hugging Face hub, a
// folder or a file. [Open] lets the model choose the task.
//
// A model of your own implements an interface of package models. If its checkpoint is in transformers' layout, open
// that with an [Architecture]. Otherwise build the model yourself, and pass it to [NewGenerator] or its kin.
//
// A task is safe to use from many goroutines, reports trouble as an error, and stops its work when the context of the
// call is done.
package pipeline
