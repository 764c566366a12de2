package gemm

import (
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/dtype"
)

// kernels is what one instruction set offers, with the sizes that suit it.
type kernels struct {
	tileWidth, blockWidth int
	prefetchDistance      int // how many bytes ahead of itself Dot prefetches

	// roundPairs takes a multiple of PanelWidth floats. It is nil unless Pairs are faster than widening BF16.
	roundPairs func(dst, x *float32, n int)

	// These are by the type of the weights.
	tiles      [types]*tileSet
	dots       [types][]dotKernel // for one row of x, two, and so on
	transposes [types]transposeKernel
}

const types = max(dtype.I8, dtype.F32, dtype.F16, dtype.BF16, Pairs) + 1

// sets gains the architecture's own in init.
var sets = simd.Sets[kernels]{simd.Portable: {
	tileWidth:  PanelWidth,
	blockWidth: 6 * PanelWidth,
	tiles: [types]*tileSet{
		dtype.F32: portableTileSet(dtype.F32), dtype.F16: portableTileSet(dtype.F16), dtype.I8: portableTileSet(dtype.I8),
		Pairs: portableTileSet(Pairs),
	},
	dots: [types][]dotKernel{
		dtype.F32: portableDots(dtype.F32), dtype.F16: portableDots(dtype.F16), dtype.BF16: portableDots(dtype.BF16),
		Pairs: portableDots(Pairs),
	},
}}

// TileWidth returns the number of columns that Multiply computes at once at full speed.
func TileWidth() int { return sets.Active().tileWidth }

// BlockWidth returns the most columns to give Blocked, so that a packed block stays in the second-level cache.
func BlockWidth() int { return sets.Active().blockWidth }
