package tests

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
)

// BenchmarkEmbeddingDuringGeneration runs two models on one device, each alone and then together, and reports the
// share of its own speed that each keeps.
func BenchmarkEmbeddingDuringGeneration(b *testing.B) {
	requireRealModels(b)
	dev := must(device.Open("auto"))
	defer dev.Close()
	g := must(pipeline.OpenGenerator(b.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", pipeline.Device(dev)))
	defer g.Close()
	e := must(pipeline.OpenEmbedder(b.Context(), "sentence-transformers/all-MiniLM-L6-v2", pipeline.Device(dev)))
	defer e.Close()

	generate := func(ctx context.Context, done func(int)) {
		endless := []pipeline.GenerateOption{pipeline.MaxTokens(128), pipeline.Temperature(0), pipeline.StopIDs()}
		for _, err := range g.Generate(ctx, "Once upon a time", endless...) {
			if err == nil {
				done(1)
			} else if ctx.Err() == nil {
				b.Error(err)
			}
		}
	}
	texts := slices.Repeat([]string{strings.Repeat("The ships came in with the evening wind. ", 4)}, 8)
	embed := func(ctx context.Context, done func(int)) {
		embeddings, err := e.Embed(ctx, texts)
		if err != nil && ctx.Err() == nil {
			b.Error(err)
		}
		done(len(embeddings))
	}

	// The first pass of each reads its weights.
	must(pipeline.Collect(g.Generate(b.Context(), "Once", pipeline.MaxTokens(1))))
	must(e.Embed(b.Context(), texts))
	var alone, together [2]float64
	for b.Loop() {
		alone[0] += rates(b, generate)[0]
		alone[1] += rates(b, embed)[0]
		for i, both := range rates(b, generate, embed) {
			together[i] += both
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(alone[0]/float64(b.N), "tokens/s-alone")
	b.ReportMetric(alone[1]/float64(b.N), "texts/s-alone")
	b.ReportMetric(100*together[0]/alone[0], "%-generation")
	b.ReportMetric(100*together[1]/alone[1], "%-embedding")
}

// rates repeats some kinds of work side by side for a few seconds, and returns how many items each did in a second.
func rates(b *testing.B, kinds ...func(ctx context.Context, done func(items int))) []float64 {
	const period = 4 * time.Second
	ctx, cancel := context.WithTimeout(b.Context(), period)
	defer cancel()
	perSecond := make([]float64, len(kinds))
	var workers sync.WaitGroup
	for i, work := range kinds {
		workers.Go(func() {
			for ctx.Err() == nil && !b.Failed() {
				work(ctx, func(items int) { perSecond[i] += float64(items) / period.Seconds() })
			}
		})
	}
	workers.Wait()
	if slices.Contains(perSecond, 0) {
		b.Fatalf("some work got nowhere: %v", perSecond)
	}
	return perSecond
}
