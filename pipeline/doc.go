// Package pipeline does whole tasks with a model: one that it opens by name, or one of your own.
//
// A [Generator] continues text and answers conversations. An [Embedder] turns texts into vectors, a [Reranker] orders
// them for a query, and a [Classifier] labels them. Every task opens its model the same way, with the same
// [Option] values, and takes the names that loader.Open takes: a model on the Hugging Face hub, a folder or a file.
//
// Every type here is safe to use from many goroutines, reports trouble as an error and never as a panic, and stops
// its work when its context is done.
package pipeline
