package cpu

import (
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/fault"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// rowGrain is how many rows of a given width make a task that is worth handing to another thread.
func rowGrain(width int) int { return round.DivUp(1<<14, width) }

// Embedding implements backend.Fused.
func (b *Backend) Embedding(dst, weight, ids backend.View) {
	count, width := weight.Rows()
	b.pool.Range(ids.Len(), rowGrain(width), func(lo, hi int, _ *pool.Scratch) {
		for i := lo; i < hi; i++ {
			var id int
			if ids.DType == dtype.I32 {
				id = int(raw.As[int32](bytesOf(ids))[i])
			} else {
				id = int(raw.As[int64](bytesOf(ids))[i])
			}
			if id < 0 || id >= count {
				panic(fault.New("Embedding", "id %d is out of range for shape %v", id, weight.Shape))
			}
			readRow(floats(dst)[i*width:][:width], weight, id)
		}
	})
}

// readRow widens one row of a weight matrix.
func readRow(dst []float32, weight backend.View, row int) {
	switch width := len(dst); weight.DType {
	case dtype.F32:
		copy(dst, floats(weight)[row*width:])
	case dtype.F16:
		vec.WidenF16(dst, raw.As[uint16](bytesOf(weight))[row*width:][:width])
	case dtype.BF16:
		vec.WidenBF16(dst, raw.As[uint16](bytesOf(weight))[row*width:][:width])
	default:
		readQuantized(dst, weight, row)
	}
}
