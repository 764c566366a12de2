package cpu

import (
	"slices"
	"testing"
)

// The widths are those of a model of 1.7B: its attention's output, Q with K and V, and its gate.
func TestManyThreadsGetEvenSharesOfAProduct(t *testing.T) {
	for _, threads := range []int{2, 16, 64} {
		for _, widths := range [][]int{{2048}, {2048, 512, 512}, {8192}} {
			for _, rows := range []int{1, 16, 64, 256} {
				blocks := cutBlocks(rows, widths, threads)
				if rows <= dotRows {
					blocks = cutStreams(nil, rows, widths, 2048, threads)
				}
				loads, total := make([]int, threads), 0
				for _, at := range blocks { // The next block goes to the first thread that is free.
					loads[slices.Index(loads, slices.Min(loads))] += at.rows * at.cols
					total += at.rows * at.cols
				}
				mean := total / threads
				for _, width := range widths {
					total -= rows * width
				}
				if total != 0 || slices.Max(loads) > mean*4/3 {
					t.Errorf("%d rows of %v on %d threads: %d elements too many, in shares of %v", rows, widths, threads, total, loads)
				}
			}
		}
	}
}
