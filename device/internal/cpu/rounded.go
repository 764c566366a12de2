package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
)

const (
	// pairRows is the fewest rows that gain from rounding. Fewer only wait for memory.
	pairRows = 3
	// pairGap is a cache line of Pairs. Left between rows, it keeps those of a tile out of each other's cache sets.
	pairGap = 16
)

// takesPairs reports whether a product multiplies by the input rounded to BF16: if it may, and that saves time.
func (in *input) takesPairs(p *backend.Product) bool {
	return p.Fast && p.Weight.DType == dtype.BF16 && gemm.PairsPay() && in.rows >= pairRows &&
		in.cols%(2*gemm.DotStep) == 0
}

// roundRows rounds a Linear's input to BF16, once for all its weights and threads.
func (b *Backend) roundRows(in *input) {
	in.rounded = b.allocFloats(in, in.cols/2+pairGap)
	b.pool.Range(in.rows, rowGrain(in.cols), func(lo, hi int, _ *pool.Scratch) {
		gemm.RoundToPairs(in.rounded.From(lo, 0), in.From(lo, 0), hi-lo, in.cols)
	})
}

// roundForTask is roundRows for the first rows of an input that belongs to one task.
func (in *input) roundForTask(rows int, s *pool.Scratch) {
	stride := in.cols/2 + pairGap
	in.rounded = gemm.Matrix{Data: s.Floats(rows * stride), Stride: stride}
	gemm.RoundToPairs(in.rounded, in.Matrix, rows, in.cols)
}
