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
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

const (
	// PanelWidth is the number of columns in a panel.
	PanelWidth = 16
	// TileRows is the number of rows that Multiply computes at once at full speed.
	TileRows = 6

	blockDepth = 640 // a tile's rows of A then take half of the first-level cache
)

// Matrix is a row-major matrix whose rows start Stride elements apart.
type Matrix struct {
	Data   []float32
	Stride int
}

// From returns the part of m from the given row and column on. Every part of the zero Matrix is zero too.
func (m Matrix) From(row, col int) Matrix {
	if m.Data == nil {
		return m
	}
	return Matrix{m.Data[row*m.Stride+col:], m.Stride}
}

func (m Matrix) at(row, col int) *float32 { return unsafe.SliceData(m.From(row, col).Data) }

// Row returns the first n elements of a row.
func (m Matrix) Row(row, n int) []float32 { return m.Data[row*m.Stride:][:n] }

// Packed is a matrix of F32, F16, BF16 or I8 elements or of Pairs, as rows or as panels that start Stride bytes apart.
type Packed struct {
	Data   []byte
	DType  dtype.DType
	Stride int
	ahead  int
}

// Precede hints that next, in the same layout, will be read after p and is not in cache.
func (p *Packed) Precede(next Packed) {
	p.ahead = int(uintptr(unsafe.Pointer(&next.Data[0])) - uintptr(unsafe.Pointer(&p.Data[0])))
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

// Multiply sets c, [m, n], to a·b + plus. a is [m, k], and b is [k, n] as whole panels of F32, F16, I8 or Pairs. plus
// may be the zero Matrix, c itself, another matrix, or a row of biases with a stride of 0.
func Multiply(c, a Matrix, b Packed, plus Matrix, m, n, k int) {
	// The kernels take bare pointers, so these are their bounds checks.
	_, _ = c.Row(m-1, n), a.Row(m-1, k)
	_ = b.Data[(n-1)/PanelWidth*b.Stride+b.DType.Bytes(k*PanelWidth)-1]
	if plus.Data != nil {
		_ = plus.Row(m-1, n)
	}

	tiles := sets.Active().tiles[b.DType]
	for row := 0; row < m; row += TileRows {
		rows, col := min(TileRows, m-row), 0
		for _, t := range tiles[rows-1] {
			if count := (n - col) / t.width; count > 0 {
				t.kernel(c.at(row, col), 4*c.Stride, a.at(row, 0), 4*a.Stride, &b.Data[col/PanelWidth*b.Stride], b.Stride, k,
					plus.at(row, col), 4*plus.Stride, b.ahead, count)
				col += count * t.width
			}
		}
		if col < n {
			multiplyEdge(c.From(row, col), a.From(row, 0), b.From(col/PanelWidth, 0), plus.From(row, col), rows, n-col, k)
		}
	}
}

// multiplyEdge handles the last, partly filled panel through a whole tile.
func multiplyEdge(c, a Matrix, b Packed, plus Matrix, rows, cols, k int) {
	buffer := edges.Get().(*[TileRows * PanelWidth]float32)
	defer edges.Put(buffer)
	tile := Matrix{buffer[:], PanelWidth}
	Multiply(tile, a, b, Matrix{}, rows, PanelWidth, k)
	for row := range rows {
		if plus.Data == nil {
			copy(c.Row(row, cols), tile.Row(row, cols))
		} else {
			vec.Add(c.Row(row, cols), tile.Row(row, cols), plus.Row(row, cols))
		}
	}
}

// Finish does for rows that were computed otherwise what Blocked does for its own.
func Finish(c Matrix, m, n int, bias []float32, then func(row int)) {
	for row := range m {
		if bias != nil {
			vec.Add(c.Row(row, n), c.Row(row, n), bias)
		}
		if then != nil {
			then(row)
		}
	}
}

// Blocked sets c, [m, n], to a·b + plus for n up to BlockWidth, and calls then with each finished row while that is in
// the nearest cache, unless it is nil. It calls pack to lay out rows [lo, hi) of b as panels, which are the rows of the
// matrix that it is given. Unused columns of the last panel must be finite.
func Blocked(c, a Matrix, m, n, k int, plus Matrix, then func(row int), s *pool.Scratch, pack func(panels Matrix, lo, hi int)) {
	blocked(dtype.F32, c, a, m, n, k, plus, then, s, pack)
}

// BlockedTransposed is Blocked for a·wᵀ + plus, where w is [n, k].
func BlockedTransposed(c, a Matrix, w Packed, m, n, k int, plus Matrix, then func(row int), s *pool.Scratch) {
	d := dtype.F32
	if w.DType == Pairs {
		d = Pairs
	}
	blocked(d, c, a, m, n, k, plus, then, s, func(panels Matrix, lo, hi int) {
		PackTransposed(panels, w.From(0, lo), n, hi-lo)
	})
}

// Gathered is BlockedTransposed for an a that is not in memory. gather fills dst with a row of it, from column lo.
func Gathered(c Matrix, w Packed, m, n, k int, plus Matrix, then func(row int), s *pool.Scratch,
	gather func(dst []float32, row, lo int),
) {
	const stripRows = 2 * TileRows
	depth := depthOf(k)
	defer s.Rewind(s.Mark())
	panels := Matrix{s.Floats(round.Up(n, PanelWidth) * depth), depth * PanelWidth}
	strip := Matrix{s.Floats(stripRows * depth), depth}
	for lo := 0; lo < k; lo, plus = lo+depth, c {
		hi := min(k, lo+depth)
		PackTransposed(panels, w.From(0, lo), n, hi-lo)
		for first := 0; first < m; first += stripRows {
			rows := min(stripRows, m-first)
			for row := range rows {
				gather(strip.Row(row, hi-lo), first+row, lo)
			}
			Multiply(c.From(first, 0), strip, panels.Pack(), plus.From(first, 0), rows, n, hi-lo)
			for row := 0; row < rows && hi == k && then != nil; row++ {
				then(first + row)
			}
		}
	}
}

// depthOf cuts k into even blocks of at most about blockDepth.
func depthOf(k int) int { return round.Up(round.DivUp(k, round.DivUp(k, blockDepth)), 8) }

// blocked is Blocked for panels of F32 or of Pairs.
func blocked(d dtype.DType, c, a Matrix, m, n, k int, plus Matrix, then func(row int), s *pool.Scratch,
	pack func(panels Matrix, lo, hi int),
) {
	depth := depthOf(k)
	defer s.Rewind(s.Mark())
	panels := Matrix{s.Floats(round.Up(n, PanelWidth) * depth), depth * PanelWidth}
	b := panels.Pack()
	b.DType = d
	for lo := 0; lo < k; lo, plus = lo+depth, c {
		hi := min(k, lo+depth)
		pack(panels, lo, hi)
		if hi < k || then == nil {
			Multiply(c, a.From(0, lo), b, plus, m, n, hi-lo)
			continue
		}
		for first := 0; first < m; first += TileRows {
			rows := min(TileRows, m-first)
			Multiply(c.From(first, 0), a.From(first, lo), b, plus.From(first, 0), rows, n, hi-lo)
			for row := range rows {
				then(first + row)
			}
		}
	}
}
