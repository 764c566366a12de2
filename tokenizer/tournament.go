package tokenizer

import (
	"math"
	"slices"
)

// never is the rank that cannot win.
const never = math.MaxUint32

// A tournament finds the leftmost of the lowest in a list of ranks that keeps changing. Each round holds the lowest
// of each group of the round before, so a short list is simply scanned.
type tournament struct {
	rounds  [][]uint32 // the first is the list, and the last is one group
	storage []uint32
}

const groupSize = 16

// reset returns a list of size ranks, all never. Call play after filling it in, and replay after changing it.
func (t *tournament) reset(size int) []uint32 {
	const mostRounds = 16
	free := slices.Grow(t.storage[:0], size+size/(groupSize-1)+mostRounds)
	t.storage, t.rounds = free, t.rounds[:0]
	for ; ; size = (size + groupSize - 1) / groupSize {
		t.rounds, free = append(t.rounds, free[:size]), free[size:cap(free)]
		if size <= groupSize {
			break
		}
	}
	list := t.rounds[0]
	for i := range list {
		list[i] = never
	}
	return list
}

func (t *tournament) play() { t.replay(0, len(t.rounds[0])-1) }

// replay takes account of changes to the ranks from first to last.
func (t *tournament) replay(first, last int) {
	for r := 1; r < len(t.rounds); r++ {
		first, last = first/groupSize, last/groupSize
		for i := first; i <= last; i++ {
			t.rounds[r][i] = slices.Min(group(t.rounds[r-1], i))
		}
	}
}

// winner returns the place of the leftmost lowest rank, unless all are never.
func (t *tournament) winner() (place int, ok bool) {
	lowest := uint32(never)
	for _, rank := range t.rounds[len(t.rounds)-1] {
		lowest = min(lowest, rank)
	}
	if lowest == never {
		return 0, false
	}
	for _, round := range slices.Backward(t.rounds) {
		place = place*groupSize + slices.Index(group(round, place), lowest)
	}
	return place, true
}

func group(round []uint32, i int) []uint32 {
	return round[i*groupSize : min((i+1)*groupSize, len(round))]
}
