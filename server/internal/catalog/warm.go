package catalog

import (
	"context"
	"errors"
	"image"
	"math"
	"math/rand/v2"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

// warmUp runs a model once, so that the first request does not wait for its weights to be read from disk.
func warmUp(ctx context.Context, task pipeline.Task) (err error) {
	texts := []string{"A few words to read."}
	switch task := task.(type) {
	case *pipeline.Generator:
		if task.HasEncoder() {
			_, err = pipeline.Collect(task.GenerateIDs(ctx, scatteredIDs(task), pipeline.MaxTokens(1)))
		} else {
			_, err = task.Score(ctx, [][]int{scatteredIDs(task)}, 0)
		}
	case *pipeline.Embedder:
		if task.TakesImages() {
			_, err = task.EmbedImages(ctx, []image.Image{image.NewGray(image.Rect(0, 0, 224, 224))})
		}
		if err == nil {
			_, err = task.Embed(ctx, texts)
		}
	case *pipeline.Reranker:
		_, err = task.Rerank(ctx, "Which?", texts)
	case *pipeline.Classifier:
		_, err = task.Classify(ctx, texts)
	case *pipeline.Tagger:
		_, err = task.Tag(ctx, texts)
	case *pipeline.Answerer:
		_, err = task.Answer(ctx, "Which?", texts)
	case *pipeline.Transcriber:
		for _, err = range task.Transcribe(ctx, bursts(), pipeline.Temperatures(0)) {
			break
		}
	}
	if errors.Is(err, pipeline.ErrInvalidInput) || errors.Is(err, pipeline.ErrCacheBudget) {
		return nil // The model may still take other input than this.
	}
	return err
}

// scatteredIDs returns tokens that differ enough to reach most experts, and that no prompt is likely to start with.
func scatteredIDs(g *pipeline.Generator) []int {
	const tokens = 32
	ids, size := make([]int, min(tokens, g.Info().ContextLength)), min(g.Info().VocabSize, g.Tokenizer().Size())
	for i := range ids {
		ids[i] = (size - 1) * (tokens - i) / (tokens + 1)
	}
	return ids
}

// bursts returns a second of noise that swings as syllables do, because steady sound never reaches the model.
func bursts() audio.Stream {
	const rate, syllables = 16000, 3
	samples, noise := make([]float32, rate), rand.New(rand.NewPCG(1, 1))
	for i := range samples {
		swing := max(0.01, math.Sin(2*math.Pi*syllables*float64(i)/rate))
		samples[i] = float32(0.1 * swing * noise.NormFloat64())
	}
	return audio.FromSamples(samples, rate)
}
