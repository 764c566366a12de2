package array

import (
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/quant"
)

// Gather widens the given rows of a real matrix into dst. It reads, or computes, no others.
func (a Array) Gather(dst []float32, rows []int) error {
	width := a.width()
	if len(dst) != len(rows)*width {
		return fmt.Errorf("%d rows of shape %v are not %d numbers", len(rows), a.Shape, len(dst))
	}
	for _, row := range rows {
		if row < 0 || row >= a.Shape[0] {
			return fmt.Errorf("id %d is out of range for shape %v", row, a.Shape)
		}
	}
	gather := func(first, step int) error {
		return a.guard(func() error {
			for i := first; i < len(rows); i += step {
				a.withRows(rows[i], 1, func(row []byte) { quant.Dequantize(a.DType, dst[i*width:][:width], row) })
			}
			return nil
		})
	}
	threads := min(runtime.GOMAXPROCS(0), len(dst)/pieceElements)
	if threads <= 1 {
		return gather(0, 1)
	}
	var workers errgroup.Group
	for i := range threads {
		workers.Go(func() error { return gather(i, threads) })
	}
	return workers.Wait()
}
