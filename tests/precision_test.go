package tests

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// fastPerplexity is the fraction by which tensor.Fast may change a perplexity.
const fastPerplexity = 2e-3

func init() {
	deviceChecks["Precision"] = func(t *testing.T, dev *device.Device) {
		c := generationCases("testdata/generation.json")[0]
		folder, text := "../weights/"+c.Checkpoint, strings.Repeat(c.Prompt, 5)
		perplexity := func(opts ...pipeline.Option) float64 {
			g := must(pipeline.OpenGenerator(t.Context(), folder, append(opts, pipeline.Device(dev))...))
			defer g.Close()
			return must(g.Perplexity(t.Context(), text, pipeline.PerplexityOptions{Window: 100})).Value
		}
		f32 := pipeline.KVDType(tensor.F32)
		exact, fast := pipeline.Precision(tensor.Exact), pipeline.Precision(tensor.Fast)
		byDefault, withF32 := perplexity(), perplexity(f32)
		requireWithin(t, "perplexity's ratio", []float64{byDefault / c.Perplexity}, []float64{1}, fastPerplexity)

		rounds := !dev.IsCPU() || strings.Contains(dev.Description(), "BF16")
		if differs := perplexity(exact) != byDefault; differs != rounds {
			t.Errorf("on %v, exact differs from the default: %v", dev, differs)
		}
		if differs := perplexity(f32, fast) != withF32; differs != rounds {
			t.Errorf("on %v with an f32 cache, fast differs from the default: %v", dev, differs)
		}
	}
}

// One pass over what transformers generated, with no cache to round, shows the error of the products alone.
func TestRealPrecision(t *testing.T) {
	requireRealModels(t)
	const name = "HuggingFaceTB/SmolLM2-135M-Instruct"
	checkpoint, dev := must(loader.Open(t.Context(), name)), device.CPU()
	defer checkpoint.Close()
	config := must(llama.ParseConfig(must(checkpoint.Config(t.Context()))))
	weights := must(checkpoint.Weights(t.Context()))
	model := must(nn.Load(weights, dev, func(p nn.Params) *llama.Model { return llama.Load(p, config) }))
	for precision, tolerance := range []float64{tensor.Exact: 1e-3, tensor.Fast: 0.1} {
		var got, want []float64
		for _, c := range generationCases("testdata/decoders/real.json") {
			if c.Model != name {
				continue
			}
			ids := tensor.FromSlice(dev, slices.Concat(c.PromptIDs, c.IDs[:len(c.IDs)-1]))
			sequence := nn.Sequence{Tokens: ids.Len(), SkipOutputs: len(c.PromptIDs) - 1}
			logits := tensor.WithPrecision(ids, tensor.Precision(precision), func(ids *tensor.Tensor) *tensor.Tensor {
				return model.Forward(ids, nn.NewStep(ids, sequence))
			})
			logProbs := logits.LogSoftmax(-1).Gather(-1, tensor.FromSlice(dev, c.IDs, len(c.IDs), 1))
			got, want = tensor.AppendTo(got, logProbs), append(want, c.LogProbs...)
		}
		requireWithin(t, "log-probabilities", got, want, tolerance)
		loss := 0.0
		for i := range got {
			loss += (want[i] - got[i]) / float64(len(got))
		}
		requireWithin(t, "perplexity's ratio", []float64{math.Exp(loss)}, []float64{1}, fastPerplexity)
	}
}
