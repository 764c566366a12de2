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

// list is a part of the lists that are staged with the draws.
type list struct{ offset, length int }

func addList[T any](b *Backend, elements []T) list {
	l := list{len(b.lists), len(elements)}
	b.lists = append(b.lists, raw.Bytes(elements)...)
	return l
}

type draw struct {
	wanted                                       int
	bias, seen, banned                           list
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

	table := make([]draw, rows)
	b.lists = b.lists[:0]
	for i, d := range draws {
		table[i] = draw{
			flag(d.Wanted), addList(b, d.Bias), addList(b, d.Seen), addList(b, d.Banned),
			d.RepetitionPenalty, d.FrequencyPenalty, d.PresencePenalty, d.Temperature, d.TopP, d.MinP, d.Point,
			d.TopK, flag(d.TopK <= backend.SortedTop), flag(d.LogProbs), d.Top,
		}
	}
	args.draws, args.lists = b.stageLists(raw.Bytes(table), b.lists, func(offset int) {
		for i := range table {
			table[i].bias.offset += offset
			table[i].seen.offset += offset
			table[i].banned.offset += offset
		}
	})
	launch(b, kernel{"sample", "sample"}, grid{rows, 1, 1}, threads, args)
	b.download(raw.Bytes(choices), args.choices)
}
