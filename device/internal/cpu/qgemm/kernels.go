package qgemm

import "github.com/wick/wick/device/internal/cpu/simd"

// Kernels is what one instruction set offers, with the layout that it reads. Plain Go stands in for whatever is nil.
type Kernels struct {
	// GroupRows is the number of rows of weights that are interleaved.
	GroupRows int

	streams     int        // if not 0, stands in for usualStreams
	start       int32      // what integer sums start from
	multiply    []kernel   // by the type of the weights
	single      []single   // likewise; where there is one, it takes the place of multiply for one token
	repack      []repacker // likewise
	quantizeRow func(dst *int8, gap int, x *float32, blocks int)
	drain       func(c *float32, cStride int, sums *float32, tokens int) // scatter for a whole group, by a stride in bytes
}

// A kernel adds to sums, [groups][tokens][GroupRows], the products of a tile of x with groups of weights that start
// stride bytes apart and have the given number of units.
type kernel func(sums *float32, x *int8, tokens int, w *byte, stride, groups, units int)

// A single stores in c the products of one token with consecutive groups.
type single func(c *float32, x *int8, w *byte, groups, units int)

// A repacker writes repackRows rows of GGUF blocks, which start stride bytes apart, to a group from the given lane on.
type repacker func(group *byte, lane, groupRows int, src *byte, stride, units int)

const repackRows = 8

// sets gains the architecture's own in init.
var sets = simd.Sets[Kernels]{simd.Portable: {GroupRows: 8}}

// Active returns the kernels of the level in use.
func Active() *Kernels { return sets.Active() }
