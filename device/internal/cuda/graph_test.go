//go:build !gorgonia

package cuda_test

import (
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

func generate(t *testing.T, dev *device.Device, checkpoint string, tokens int) (ids []int) {
	t.Helper()
	g, err := pipeline.OpenGenerator(t.Context(), "../../../weights/"+checkpoint, pipeline.Device(dev), pipeline.KVDType(tensor.F32))
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	for piece, err := range g.Generate(t.Context(), "Once",
		pipeline.MaxTokens(tokens), pipeline.Temperature(0), pipeline.StopIDs(), pipeline.PromptLookup(false)) {
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, piece.Token.ID)
	}
	return ids
}

// The longer answers cross a page boundary, and Gemma's passes its sliding window.
func TestSimulatedDecodeReplaysAGraph(t *testing.T) {
	for _, checkpoint := range []string{"tiny-llama", "tiny-gemma3", "tiny-gpt2", "tiny-granitemoe"} {
		t.Run(checkpoint, func(t *testing.T) {
			short, long := cudasim.OpenPooled(t), cudasim.OpenPooled(t)
			generate(t, short, checkpoint, 10)
			if got, want := generate(t, long, checkpoint, 90), generate(t, device.CPU(), checkpoint, 90); !slices.Equal(got, want) {
				t.Errorf("got %v, and the CPU gives %v", got, want)
			}
			before, after := statsOf(short), statsOf(long)
			t.Logf("%+v, then %+v", before, after)
			if after.Launches != before.Launches || after.Captures != 1 || after.Replays != before.Replays+80 {
				t.Errorf("80 more tokens should be 80 replays of one graph, but took the counts from %+v to %+v", before, after)
			}
		})
	}
}

func TestSimulatedGraphsAreEvicted(t *testing.T) {
	dev := cudasim.OpenPooled(t)
	const shapes, turns = 140, 3
	for n := range shapes * turns {
		tensor.Within(dev, func(scope tensor.Place) {
			x := tensor.FromSlice(scope, slices.Repeat([]int{n}, 1+n/turns))
			for range 10 {
				x = x.AddScalar(1)
			}
			if got, want := tensor.Item[int](x.Sum()), (n+10)*x.Len(); got != want {
				t.Errorf("turn %d: got %d, want %d", n, got, want)
			}
		})
	}
	if stats := statsOf(dev); stats.Captures != shapes {
		t.Errorf("%d recordings that repeat give %+v", shapes, stats)
	}
}
