package tests

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

func init() {
	deviceChecks["encoders"] = func(t *testing.T, dev *device.Device) { checkEncoders(t, dev, "tiny", 1e-4) }
	deviceChecks["encoder families"] = func(t *testing.T, dev *device.Device) {
		checkEncoders(t, dev, "families", 1e-4)
	}
}

func TestRealEncoders(t *testing.T) {
	requireRealModels(t)
	checkEncoders(t, device.CPU(), "published", 1e-3)
}

// encoderReference is what reference/encoders.py and encoder_families.py record.
// Its last text is too long for every model.
type encoderReference struct {
	Query                   string
	Texts                   []string
	Embed, Rerank, Classify []struct {
		Model, Prompt string
		Vectors       [][]float32
		Scores        []float32
		Labels        [][]pipeline.Label
	}
}

func checkEncoders(t *testing.T, dev *device.Device, group string, scoreTolerance float64) {
	var ref encoderReference
	readEncoderReference(group, &ref)
	checkLength := func(t *testing.T, text int, got pipeline.Length, limit int) {
		if isLast := text == len(ref.Texts)-1; isLast && (got.Dropped == 0 || got.Tokens != limit) || text == 1 && got.Dropped > 0 {
			t.Errorf("text %d: %+v with a limit of %d", text, got, limit)
		}
	}

	for _, want := range ref.Embed {
		t.Run("embed "+want.Model+" "+want.Prompt, func(t *testing.T) {
			e := must(pipeline.OpenEmbedder(t.Context(), want.Model, pipeline.Device(dev)))
			defer e.Close()
			var together, alone []float32
			for i, got := range must(e.Embed(t.Context(), ref.Texts, pipeline.PromptName(want.Prompt))) {
				together = append(together, got.Vector...)
				alone = append(alone, must(e.Embed(t.Context(), ref.Texts[i:i+1], pipeline.PromptName(want.Prompt)))[0].Vector...)
				checkLength(t, i, got.Length, e.MaxLength())
			}
			requireWithin(t, "in a batch", together, slices.Concat(want.Vectors...), 1e-4)
			requireWithin(t, "one by one", alone, slices.Concat(want.Vectors...), 1e-4)
		})
	}
	for _, want := range ref.Rerank {
		t.Run("rerank "+want.Model, func(t *testing.T) {
			r := must(pipeline.OpenReranker(t.Context(), want.Model, pipeline.Device(dev)))
			defer r.Close()
			matches, scores := must(r.Rerank(t.Context(), ref.Query, ref.Texts)), make([]float32, len(ref.Texts))
			for i, match := range matches {
				scores[match.Index] = match.Score
				checkLength(t, match.Index, match.Length, r.MaxLength())
				if i > 0 && match.Score > matches[i-1].Score {
					t.Errorf("not best first: %v", matches)
				}
			}
			requireWithin(t, "scores", scores, want.Scores, scoreTolerance)
		})
	}
	for _, want := range ref.Classify {
		t.Run("classify "+want.Model, func(t *testing.T) {
			c := must(pipeline.OpenClassifier(t.Context(), want.Model, pipeline.Device(dev)))
			defer c.Close()
			results := must(c.Classify(t.Context(), ref.Texts))
			for i, got := range results {
				checkLength(t, i, got.Length, c.MaxLength())
			}
			requireClasses(t, results, want.Labels, scoreTolerance)
		})
	}
}

// BenchmarkRealEmbedOneSentence is the latency of one short sentence through all-MiniLM-L6-v2.
func BenchmarkRealEmbedOneSentence(b *testing.B) {
	requireRealModels(b)
	e := must(pipeline.OpenEmbedder(b.Context(), "sentence-transformers/all-MiniLM-L6-v2"))
	defer e.Close()
	for b.Loop() {
		must(e.Embed(b.Context(), []string{"How many people live in Berlin?"}))
	}
}

// BenchmarkWindowedAttention runs the attention of a windowed layer of ModernBERT-base. Its time for a token should not
// grow with the length.
func BenchmarkWindowedAttention(b *testing.B) {
	for _, length := range []int{512, 2048, 8192} {
		x := tensor.Ones(device.CPU(), tensor.F32, length, 12, 64)
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			for b.Loop() {
				tensor.Scoped(x, func(x *tensor.Tensor) *tensor.Tensor {
					tensor.RaggedAttention(x, x, x, tensor.KVAttentionOptions{Window: 65}, length)
					return nil
				})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*length), "ns/token")
		})
	}
}
