package attention

import (
	"sync/atomic"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

const (
	taskQueries = 96            // the most queries in a task, which share each block of keys while it is in cache
	packQueries = 768           // as many for a task that packs its keys, to repay that
	fewQueries  = 24            // a span with no more for each key head has its keys split between tasks
	lastKeys    = 8 * blockKeys // Those tasks take two blocks each, until so few keys are left in the span.
)

// A task takes some tokens of one span and one key head, over a range of keys.
type task struct {
	span         *backend.Span
	head         int
	row          int // of the first token, in q
	position     int // of the first token, in its sequence
	tokens       int
	keyLo, keyHi int
	split        *split // nil if the task takes all the keys that its queries see
	partial      int    // otherwise, where it leaves its softmax
}

// A split is the consecutive tasks that share some queries. The last one to end merges their results.
type split struct {
	first, parts int
	ended        atomic.Int32
}

// plan cuts the work into tasks, and counts the floats in their partial results. The number of threads decides how
// the queries are cut, but not how the keys are, which would change the result.
func (a *Call) plan(spans []backend.Span, threads int) (tasks []task, partialSize int) {
	tasks = make([]task, 0, len(spans)*a.Heads)
	row, step := 0, a.tokensPerTask(spans, threads)
	for i := range spans {
		span := &spans[i]
		for head := range a.Heads {
			// Later tokens see more keys, and long tasks should start first.
			for token := (span.Rows - 1) / step * step; token >= 0; token -= step {
				t := task{span: span, head: head, row: row + token, position: span.Len - span.Rows + token}
				t.tokens = min(step, span.Rows-token)
				t.keyLo, t.keyHi = a.visible(&t, 0, t.tokens*a.group)
				if span.Rows*a.group > fewQueries || t.keyHi-t.keyLo <= blockKeys {
					tasks = append(tasks, t)
				} else {
					tasks, partialSize = a.appendParts(tasks, partialSize, t)
				}
			}
		}
		row += span.Rows
	}
	return tasks, partialSize
}

func (a *Call) tokensPerTask(spans []backend.Span, threads int) int {
	queries := 0
	for _, span := range spans {
		queries += span.Rows * a.Heads * a.group
	}
	share, most := round.Up(queries/(2*threads), gemm.TileRows), taskQueries
	if a.k != nil {
		most = max(most, min(round.Up(share/2, gemm.TileRows), packQueries))
	}
	return max(1, min(max(share, fewQueries), most)/a.group)
}

// appendParts splits a task's keys. A part starts slowly, so it is long, except where the threads should end together.
func (a *Call) appendParts(tasks []task, partialSize int, t task) ([]task, int) {
	t.split = &split{first: len(tasks)}
	end, inLaterHeads := t.keyHi, (a.Heads-1-t.head)*(t.keyHi-t.keyLo)
	for ; t.keyLo < end; t.keyLo = t.keyHi {
		t.keyHi = (t.keyLo/blockKeys + 1) * blockKeys
		if end-t.keyLo+inLaterHeads > lastKeys {
			t.keyHi += blockKeys
		}
		t.keyHi, t.partial = min(t.keyHi, end), partialSize
		tasks, partialSize = append(tasks, t), partialSize+a.softmaxSize(&t)
		t.split.parts++
	}
	return tasks, partialSize
}
