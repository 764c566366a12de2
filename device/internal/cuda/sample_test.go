package cuda_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

type options = []pipeline.GenerateOption

const answerTokens = 12

// answerTogether gives each request a prompt of its own length. They start alike and repeat themselves, for drafts.
func answerTogether(t *testing.T, dev *device.Device, checkpoint string, requests []options) []pipeline.Answer {
	t.Helper()
	g, err := pipeline.OpenGenerator(t.Context(), "../../../weights/"+checkpoint, pipeline.Device(dev), pipeline.KVDType(tensor.F32))
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	answers := make([]pipeline.Answer, len(requests))
	var clients sync.WaitGroup
	for i, opts := range requests {
		clients.Go(func() {
			prompt := append([]int{5, 6, 7}, slices.Repeat([]int{40 + i, 50}, 1+i)...)
			opts = append(options{pipeline.MaxTokens(answerTokens), pipeline.StopIDs(), pipeline.Seed(uint64(i))}, opts...)
			var err error
			if answers[i], err = pipeline.Collect(g.GenerateIDs(t.Context(), prompt, opts...)); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	return answers
}

// The batches are padded, and mix drafts, prompts, tokens that the GPU chooses and rows that the host reads.
func TestSimulatedSamplingGivesTheCPUsAnswers(t *testing.T) {
	repeats := pipeline.LogitBias(map[int]float64{60: 30, 61: 28})
	requests := []options{
		{pipeline.Temperature(0)},
		{pipeline.Temperature(0), pipeline.LogProbs(0), pipeline.RepetitionPenalty(1.5)},
		{pipeline.Temperature(0.8), pipeline.TopK(20), pipeline.TopP(0.9), pipeline.LogProbs(3)},
		{pipeline.Temperature(1.2), pipeline.MinP(0.1), pipeline.PresencePenalty(1)},
		{pipeline.Temperature(1), pipeline.PromptLookup(true), pipeline.FrequencyPenalty(0.3), repeats},
		{pipeline.Temperature(1), pipeline.LogProbs(30)},
		{pipeline.Temperature(0), pipeline.NoRepeatNGram(2)},
		{pipeline.Temperature(1), pipeline.Regex("[a-m ]{40}")},
	}
	near := func(a, b pipeline.Token) bool { return a.ID == b.ID && math.Abs(a.LogProb-b.LogProb) < 1e-3 }
	same := func(a, b pipeline.Piece) bool { return near(a.Token, b.Token) && slices.EqualFunc(a.Top, b.Top, near) }
	for _, checkpoint := range []string{"tiny-llama", "tiny-gemma3", "tiny-granitemoe"} {
		t.Run(checkpoint, func(t *testing.T) {
			want := answerTogether(t, device.CPU(), checkpoint, requests)
			for i, got := range answerTogether(t, cudasim.OpenPooled(t), checkpoint, requests) {
				if !slices.EqualFunc(got.Pieces, want[i].Pieces, same) {
					t.Errorf("request %d gives %#v, and on the CPU %#v", i, got.Pieces, want[i].Pieces)
				}
			}
		})
	}
}

func TestSimulatedSamplingLeavesOtherRowsOnTheGPU(t *testing.T) {
	const clients, rowBytes, choiceBytes = 4, 4 * 320, 168
	dev := cudasim.OpenPooled(t)
	requests := slices.Repeat([]options{{pipeline.TopP(0.9), pipeline.LogProbs(2)}}, clients)
	requests[1] = options{pipeline.LogProbs(30)}
	answerTogether(t, dev, "tiny-llama", requests)
	if got := statsOf(dev).Downloaded / answerTokens; got < rowBytes || got > rowBytes+clients*choiceBytes {
		t.Errorf("a token for each client downloads %d bytes, and the one row that the host needs has %d", got, rowBytes)
	}
}
