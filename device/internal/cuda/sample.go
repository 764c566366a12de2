package cuda

import (
	"unsafe"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// sampleThreads is the most that the kernel takes.
const sampleThreads = 512

// draw is a backend.Draw whose lists are offsets in bytes.
type draw struct {
	wanted, bias, biases, seen, seens            int
	repetition, frequency, presence, temperature float64
	topP, minP, point                            float64
	topK, sorted, logProbs, top                  int
}

type sampleArgs struct {
	choices, logits, draws, lists driver.Ptr
	adjusted, candidates          driver.Ptr
	vocabulary, padded            int
}

var _ backend.Sampler = (*Backend)(nil)

// Sample implements backend.Sampler. All that a draw says is data, so the launch repeats whoever the clients are.
func (b *Backend) Sample(choices []backend.Choice, logits backend.View, draws []backend.Draw) {
	defer b.begin("Sample").end()
	rows, vocabulary := logits.Rows()
	threads := rowThreads(round.DivUp(vocabulary, 4), sampleThreads)
	args := sampleArgs{logits: address(logits), vocabulary: vocabulary, padded: round.Up(vocabulary, threads)}
	args.choices = b.scratch(rows * int(unsafe.Sizeof(choices[0])))
	args.adjusted, args.candidates = b.scratch(4*rows*vocabulary), b.scratch(4*rows*args.padded)

	table, lists := make([]draw, rows), b.lists[:0]
	for i, d := range draws {
		table[i] = draw{
			flag(d.Wanted), len(lists), len(d.Bias), len(lists) + len(raw.Bytes(d.Bias)), len(d.Seen),
			d.RepetitionPenalty, d.FrequencyPenalty, d.PresencePenalty, d.Temperature, d.TopP, d.MinP, d.Point,
			d.TopK, flag(d.TopK <= backend.SortedTop), flag(d.LogProbs), d.Top,
		}
		lists = append(append(lists, raw.Bytes(d.Bias)...), raw.Bytes(d.Seen)...)
	}
	b.lists = lists
	args.draws, args.lists = b.stageLists(raw.Bytes(table), lists, func(offset int) {
		for i := range table {
			table[i].bias, table[i].seen = table[i].bias+offset, table[i].seen+offset
		}
	})
	launch(b, kernel{"sample", "sample"}, grid{rows, 1, 1}, threads, args)
	b.download(raw.Bytes(choices), args.choices)
}
