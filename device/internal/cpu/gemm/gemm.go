// Package gemm multiplies float matrices on one thread.
//
// [Multiply] is the register-tiled kernel behind prefill, attention, MatMul and convolutions. Its right operand is
// cut into panels of 16 columns, each stored row after row, and [Blocked] packs those a cache-sized block at a time.
// [Dot] serves a few rows against weights read straight from memory, which is decode.
//
// Each assembly routine has a Go twin with the same signature, which is its specification.
package gemm

import (
	"unsafe"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

const (
	// PanelWidth is the number of columns in a panel.
	PanelWidth = 16
	// TileRows is the number of rows that Multiply computes at once at full speed.
	TileRows = 6
	// BlockWidth is the most columns to give Blocked, so that a packed block stays in the second-level cache.
	BlockWidth = 6 * PanelWidth

	blockDepth = 640 // a tile's rows of A then take half of the first-level cache
)

// Matrix is a row-major matrix whose rows start Stride elements apart.
type Matrix struct {
	Data   []float32
	Stride int
}

// From returns the part of m from the given row and column on.
func (m Matrix) From(row, col int) Matrix { return Matrix{m.Data[row*m.Stride+col:], m.Stride} }

// Row returns the first n elements of a row.
func (m Matrix) Row(row, n int) []float32 { return m.Data[row*m.Stride:][:n] }

// Packed is a matrix of F32, F16 or BF16 elements, as rows or as panels that start Stride bytes apart.
type Packed struct {
	Data   []byte
	DType  dtype.DType
	Stride int
	ahead  int
}

// Before returns p with a hint that next, in the same layout, will be read after it and is not in cache.
func (p Packed) Before(next Packed) Packed {
	p.ahead = int(uintptr(unsafe.Pointer(&next.Data[0])) - uintptr(unsafe.Pointer(&p.Data[0])))
	return p
}

// From returns the part of p from the given row or panel, and the given element within it.
func (p Packed) From(row, element int) Packed {
	p.Data = p.Data[row*p.Stride+p.DType.Bytes(element):]
	return p
}

// Pack describes m as Packed.
func (m Matrix) Pack() Packed {
	data := raw.Bytes(m.Data)
	return Packed{Data: data, DType: dtype.F32, Stride: 4 * m.Stride}
}

// Multiply sets c, [m, n], to a·b, or adds that to it. a is [m, k], and b is [k, n] as whole panels of F32 or F16.
func Multiply(c, a Matrix, b Packed, m, n, k int, accumulate bool) {
	// The kernels take bare pointers, so these are their bounds checks.
	_, _ = c.Row(m-1, n), a.Row(m-1, k)
	_ = b.Data[(n-1)/PanelWidth*b.Stride+b.DType.Bytes(k*PanelWidth)-1]

	tiles := tilesFor(b.DType)
	for row := 0; row < m; row += TileRows {
		rows := min(TileRows, m-row)
		cRow, aRow := c.Data[row*c.Stride:], &a.Data[row*a.Stride]
		col := 0
		for _, t := range tiles[rows-1] {
			for ; col+t.width <= n; col += t.width {
				t.kernel(&cRow[col], 4*c.Stride, aRow, 4*a.Stride, &b.Data[col/PanelWidth*b.Stride], b.Stride, k, accumulate, b.ahead)
			}
		}
		if col < n {
			multiplyEdge(c.From(row, col), a.From(row, 0), b.From(col/PanelWidth, 0), rows, n-col, k, accumulate)
		}
	}
}

// multiplyEdge handles the last, partly filled panel through a whole tile.
func multiplyEdge(c, a Matrix, b Packed, rows, cols, k int, accumulate bool) {
	buffer := edges.Get().(*[TileRows * PanelWidth]float32)
	defer edges.Put(buffer)
	tile := Matrix{buffer[:], PanelWidth}
	Multiply(tile, a, b, rows, PanelWidth, k, false)
	for row := range rows {
		dst := c.Row(row, cols)
		for i, v := range tile.Row(row, cols) {
			if accumulate {
				v += dst[i]
			}
			dst[i] = v
		}
	}
}

// Blocked sets c, [m, n], to a·b for n up to BlockWidth. It calls pack to lay out rows [lo, hi) of b as panels,
// which are the rows of the matrix that it is given. Unused columns of the last panel must be finite.
func Blocked(c, a Matrix, m, n, k int, s *pool.Scratch, pack func(panels Matrix, lo, hi int)) {
	blocks := round.DivUp(k, blockDepth)
	depth := ((k+blocks-1)/blocks + 7) &^ 7
	defer s.Rewind(s.Mark())
	panels := Matrix{s.Floats(round.Up(n, PanelWidth) * depth), depth * PanelWidth}
	for lo := 0; lo < k; lo += depth {
		hi := min(k, lo+depth)
		pack(panels, lo, hi)
		Multiply(c, a.From(0, lo), panels.Pack(), m, n, hi-lo, lo > 0)
	}
}
