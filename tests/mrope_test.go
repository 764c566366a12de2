package tests

import (
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { deviceChecks["positions on three axes"] = checkThreeAxes }

// checkThreeAxes runs the prompt of reference/mrope.py, whole and in chunks that cut its span.
func checkThreeAxes(t *testing.T, dev *device.Device) {
	const spanStart, recordedEvery = 4, 40
	want := must(loader.LoadTensors("testdata/decoders/mrope.safetensors", dev))
	ids := tensor.ToSlice[int](want["ids"])
	inputs := &nn.Inputs{
		Spans:     []nn.Span{{Start: spanStart, Embeddings: want["span"]}},
		Positions: slices.Collect(slices.Chunk(tensor.ToSlice[int](want["positions"]), want["positions"].Dim(1))),
	}
	r := decoderCaseNamed("tiny-qwen35").open(t, dev)
	for _, size := range []int{len(ids), 13} {
		cache := nn.NewCache(tensor.F32)
		var got []float32
		for chunk := range slices.Chunk(ids, size) {
			logits := r.Forward(chunk, nn.Sequence{Tokens: len(chunk), Cache: cache, Inputs: inputs})
			for run := range slices.Chunk(logits, recordedEvery) {
				got = append(got, run[0])
			}
		}
		requireWithin(t, "logits", got, tensor.ToSlice[float32](want["logits"]), logitTolerance)
	}
}
