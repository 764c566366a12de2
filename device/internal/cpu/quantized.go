package cpu

import (
	"unsafe"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/qgemm"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// packing is what a buffer of quantised weights knows of itself.
type packing struct {
	kernels  *qgemm.Kernels // whose layout it has
	owner    any            // keeps its memory alive
	deferred *deferred      // if not nil, stands in for its memory
}

// interleave copies a quantised matrix from GGUF's layout to the one that the kernels read.
func (b *Backend) interleave(d dtype.DType, rows, cols int, data []byte) *backend.Buffer {
	w := qgemm.Weights{DType: d, Cols: cols, Kernels: qgemm.Active()}
	buf := b.weights.Alloc(w.Size(rows))
	w.Data, buf.Private = buf.Host, &packing{kernels: w.Kernels, owner: buf.Private}
	if len(data) > 0 {
		b.pool.Range(rows, round.Up(16*rowGrain(cols), w.Kernels.GroupRows), func(lo, hi int, _ *pool.Scratch) {
			w.WriteRows(lo, hi, data)
		})
	}
	return buf
}

// interleaved returns the whole matrix of which a quantised view is some rows. A deferred one has no data.
func interleaved(v backend.View) qgemm.Weights {
	return qgemm.Weights{Data: v.Buf.Host, DType: v.DType, Cols: v.Shape[1], Kernels: v.Buf.Private.(*packing).kernels}
}

// multiplyQuantized is qgemm.Multiply for n rows of a view, from its row first.
func multiplyQuantized(c gemm.Matrix, x []qgemm.Block, w *backend.View, tokens, first, n int, s *pool.Scratch) {
	first += w.Offset / w.Shape[1]
	if m := w.Buf.Private.(*packing).deferred; m != nil {
		m.multiply(c, x, tokens, first, n, s)
	} else {
		qgemm.Multiply(c, x, interleaved(*w), tokens, first, n, s)
	}
}

// readQuantized dequantises a row of a view.
func readQuantized(dst []float32, w backend.View, row int) {
	row += w.Offset / len(dst)
	if m := w.Buf.Private.(*packing).deferred; m != nil {
		m.readRow(dst, row)
	} else {
		interleaved(w).ReadRow(dst, row)
	}
}

// dequantize is Copy from a quantised view.
func (b *Backend) dequantize(dst, src backend.View) {
	rows, cols := src.Rows()
	b.pool.Range(rows, rowGrain(cols), func(lo, hi int, _ *pool.Scratch) {
		for row := lo; row < hi; row++ {
			readRow(floats(dst)[row*cols:][:cols], src, row)
		}
	})
}

// quantizeRows rounds a Linear's input to 8 bits, once for all its weights.
func (b *Backend) quantizeRows(in *input, kernels *qgemm.Kernels) {
	perRow := in.cols / qgemm.BlockLen
	b.allocQuantized(in)
	// A batch of streams is a single tile, so tiles are cut along their columns too.
	width := round.DivUp(rowGrain(min(in.rows, qgemm.TileRows)), qgemm.BlockLen) // in blocks
	strips := round.DivUp(perRow, width)
	b.pool.Run(round.DivUp(in.rows, qgemm.TileRows)*strips, func(task int, _ *pool.Scratch) {
		row, first := task/strips*qgemm.TileRows, task%strips*width
		rows, cols := min(qgemm.TileRows, in.rows-row), min(width, perRow-first)*qgemm.BlockLen
		kernels.QuantizeTile(in.quantizedFrom(row)[first*rows:], in.From(row, first*qgemm.BlockLen), rows, cols)
	})
}

func (b *Backend) allocQuantized(in *input) {
	in.quantized = raw.As[qgemm.Block](b.allocFor(in, in.rows*in.cols/qgemm.BlockLen*int(unsafe.Sizeof(qgemm.Block{}))))
}

// quantizedFrom returns the tiles from the one that starts at a row.
func (in *input) quantizedFrom(row int) []qgemm.Block {
	return in.quantized[row*in.cols/qgemm.BlockLen:]
}

// stripRows returns how many of a block's rows to compute at a time. The sums of one tile stay in the nearest cache until
// they are finished, but the weights are then read again for each. So they must be quantised, be packed only once, and fit
// the second-level cache with room to spare.
func (b *Backend) stripRows(at block, weights ...*backend.View) int {
	bytes := 0
	for _, w := range weights {
		if at.rows <= qgemm.TileRows || !w.DType.IsQuantized() {
			return at.rows
		}
		bytes += w.DType.Bytes(at.cols * w.Shape[1])
	}
	if bytes > 512<<10 || !b.weights.HasRoom() {
		return at.rows
	}
	return qgemm.TileRows
}
