package cpu

import (
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/qgemm"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// A mixture is one call of MixExperts. A choice is an index of its ids: one token's visit to one expert.
type mixture struct {
	*backend.Experts
	fast bool
	k    int // choices for each token

	choices []int // sorted by expert
	groups  []group
	ends    []int // by expert, where its choices end
	blocks  []block

	x      input // a row for each token. Each quantised row is a tile of its own, to be gathered into others.
	hidden input // a row for each of choices, in the one form that the downs read. Each group starts a tile.
}

// A group is the run of choices that name one expert.
type group struct{ expert, first, rows int }

var mixtures = sync.Pool{New: func() any { return new(mixture) }}

// MixExperts implements backend.Mixtures. The gates and ups of all the chosen experts are one parallel region, and their
// downs another, so each expert's weights are read once however many tokens chose it.
func (b *Backend) MixExperts(dst, x, weights, ids backend.View, experts *backend.Experts, fast bool) {
	m := mixtures.Get().(*mixture)
	defer b.releaseMixture(m)
	m.Experts, m.fast, m.k = experts, fast, ids.Shape[len(ids.Shape)-1]
	m.sortChoices(raw.As[int64](bytesOf(ids)))
	b.prepareMixture(m, x)

	gate, up, down := m.Gate[0].Weight, m.Up[0].Weight, m.Down[0].Weight
	m.cut(m.hidden.cols, gate.DType.Bytes(m.x.cols)+up.DType.Bytes(m.x.cols), b.Threads())
	b.pool.Run(len(m.blocks), func(task int, s *pool.Scratch) { m.expand(m.blocks[task], s) })

	tokens, out := dst.Rows()
	buf := b.AllocPooled(4 * len(m.choices) * out)
	defer b.Free(buf)
	terms, factors := gemm.Matrix{Data: raw.As[float32](buf.Host), Stride: out}, floats(weights)
	m.cut(out, down.DType.Bytes(m.hidden.cols), b.Threads())
	b.pool.Run(len(m.blocks), func(task int, s *pool.Scratch) { m.contract(terms, factors, m.blocks[task], s) })

	sums := floats(dst)
	b.pool.Range(tokens, rowGrain(m.k*out), func(lo, hi int, _ *pool.Scratch) {
		for token := lo; token < hi; token++ {
			sum := sums[token*out:][:out]
			copy(sum, terms.Row(token*m.k, out))
			for i := 1; i < m.k; i++ {
				vec.Add(sum, sum, terms.Row(token*m.k+i, out))
			}
		}
	})
}

// sortChoices groups the choices by expert, by counting.
func (m *mixture) sortChoices(ids []int64) {
	m.ends = append(m.ends[:0], make([]int, len(m.Gate))...)
	for _, id := range ids {
		if id < 0 || id >= int64(len(m.ends)) {
			panic(fault.New("MixExperts", "id %d is out of range for %d experts", id, len(m.ends)))
		}
		m.ends[id]++
	}
	first := 0
	for expert, rows := range m.ends {
		if rows > 0 {
			m.groups = append(m.groups, group{expert, first, rows})
		}
		m.ends[expert], first = first, first+rows
	}
	m.choices = slices.Grow(m.choices[:0], len(ids))[:len(ids)]
	for choice, id := range ids {
		m.choices[m.ends[id]] = choice
		m.ends[id]++
	}
}

// prepareMixture rounds the input to 8 bits if a weight needs that, and makes room for the hidden rows.
func (b *Backend) prepareMixture(m *mixture, x backend.View) {
	m.x.rows, m.x.cols = x.Rows()
	m.x.Matrix = gemm.Matrix{Data: floats(x), Stride: m.x.cols}
	m.hidden.rows, m.hidden.cols = len(m.choices), m.Gate[0].Weight.Shape[0]
	if m.Down[0].Weight.DType.IsQuantized() {
		b.allocQuantized(&m.hidden)
	} else {
		m.hidden.Matrix = b.allocFloats(&m.hidden, m.hidden.cols)
	}

	w := m.Gate[0].Weight
	if !w.DType.IsQuantized() {
		w = m.Up[0].Weight
	}
	if w.DType.IsQuantized() {
		b.allocQuantized(&m.x)
		kernels := interleaved(w).Kernels
		b.pool.Range(m.x.rows, rowGrain(m.x.cols), func(lo, hi int, _ *pool.Scratch) {
			for row := lo; row < hi; row++ {
				kernels.QuantizeTile(m.x.quantizedFrom(row), m.x.From(row, 0), 1, m.x.cols)
			}
		})
	}
}

func (b *Backend) releaseMixture(m *mixture) {
	b.clearInput(&m.x)
	b.clearInput(&m.hidden)
	m.Experts, m.groups = nil, m.groups[:0]
	mixtures.Put(m)
}

// cut fills blocks for a product of every group, where a column costs columnBytes of weights. A block's matrix is its
// group. It starts on a tile of rows and, if the width is whole quantised blocks, on one of those.
func (m *mixture) cut(width, columnBytes, threads int) {
	const (
		readRows = 4   // reading a weight from memory takes about as long as multiplying it by so many rows
		mostCols = 256 // keeps a block's sums in the second-level cache
	)
	m.blocks = m.blocks[:0]
	tallest := slices.MaxFunc(m.groups, func(a, b group) int { return a.rows - b.rows }).rows
	if tallest <= readRows {
		widths := make([]int, 0, 64)
		for range m.groups {
			widths = append(widths, width)
		}
		m.blocks = cutStreams(m.blocks, tallest, widths, columnBytes, threads)
		for i, at := range m.blocks {
			m.blocks[i].rows = m.groups[at.matrix].rows
		}
		return
	}
	// As in cutBlocks, the blocks narrow towards the end.
	granule := round.Up(gemm.TileWidth(), qgemm.BlockLen)
	left := (len(m.choices) + readRows*len(m.groups)) * width
	height := min(blockRows, round.Up(round.DivUp(left, 2*threads*granule), qgemm.TileRows))
	for i, g := range m.groups {
		for row := 0; row < g.rows; row += height {
			rows := min(height, g.rows-row)
			for col := 0; col < width; {
				cols := min(max(1, left/(2*threads*granule*(rows+readRows)))*granule, mostCols, width-col)
				m.blocks = append(m.blocks, block{i, row, col, rows, cols})
				col, left = col+cols, left-cols*(rows+readRows)
			}
		}
	}
}

// product returns one of a group's three products.
func (m *mixture) product(list []backend.Product, g group) backend.Product {
	p := list[g.expert]
	p.Fast = m.fast
	return p
}

// expand computes a block of the hidden rows.
func (m *mixture) expand(at block, s *pool.Scratch) {
	g := m.groups[at.matrix]
	gate, up, first := m.product(m.Gate, g), m.product(m.Up, g), g.first+at.row
	choices := m.choices[first:][:at.rows]
	in := input{rows: g.rows, cols: m.x.cols}
	if m.x.quantized != nil {
		in.quantized = m.gatherQuantized(choices, s)
	}
	if !gate.Weight.DType.IsQuantized() || !up.Weight.DType.IsQuantized() {
		in.Matrix = m.gatherFloats(choices, s)
	}
	if in.takesPairs(&gate) || in.takesPairs(&up) {
		in.roundForTask(at.rows, s)
	}

	gates, ups := at.scratch(s), at.scratch(s)
	at.row = 0 // of in
	in.project(gates, &gate, at, nil, s)
	in.project(ups, &up, at, nil, s)
	if m.hidden.quantized == nil {
		for row := range at.rows {
			join(m.Gating, m.hidden.From(first+row, at.col).Row(0, at.cols), gates.Row(row, at.cols), ups.Row(row, at.cols))
		}
		return
	}
	kernels := interleaved(m.Down[0].Weight).Kernels
	for row := 0; row < at.rows; row += qgemm.TileRows {
		rows := min(qgemm.TileRows, at.rows-row)
		tile := gates.Row(row, rows*at.cols)
		join(m.Gating, tile, tile, ups.Row(row, rows*at.cols))
		dst := m.hidden.quantizedFrom(first + row)[at.col/qgemm.BlockLen*rows:]
		kernels.QuantizeTile(dst, gates.From(row, 0), rows, at.cols)
	}
}

// contract computes a block of the experts' outputs, times their weights, into the rows of terms of its choices.
func (m *mixture) contract(terms gemm.Matrix, weights []float32, at block, s *pool.Scratch) {
	g := m.groups[at.matrix]
	down, first := m.product(m.Down, g), g.first+at.row
	in := input{Matrix: m.hidden.From(first, 0), rows: g.rows, cols: m.hidden.cols}
	if m.hidden.quantized != nil {
		in.quantized = m.hidden.quantizedFrom(first)
	}
	if in.takesPairs(&down) {
		in.roundForTask(at.rows, s)
	}

	sums := at.scratch(s)
	at.row = 0 // of in
	in.project(sums, &down, at, nil, s)
	for row, choice := range m.choices[first:][:at.rows] {
		vec.Scale(terms.From(choice, at.col).Row(0, at.cols), sums.Row(row, at.cols), weights[choice])
	}
}

// gatherFloats returns the input's rows for some choices.
func (m *mixture) gatherFloats(choices []int, s *pool.Scratch) gemm.Matrix {
	if len(choices) == 1 {
		return m.x.From(choices[0]/m.k, 0)
	}
	const gap = 16 // a cache line, which keeps the rows of a tile out of each other's cache sets
	cols := m.x.cols
	rows := gemm.Matrix{Data: s.Floats(len(choices) * (cols + gap)), Stride: cols + gap}
	for row, choice := range choices {
		copy(rows.Row(row, cols), m.x.Row(choice/m.k, cols))
	}
	return rows
}

// gatherQuantized returns the input's rows for some choices, as the tiles that QuantizeTile would make of them.
func (m *mixture) gatherQuantized(choices []int, s *pool.Scratch) []qgemm.Block {
	if len(choices) == 1 {
		return m.x.quantizedFrom(choices[0] / m.k)
	}
	perRow := m.x.cols / qgemm.BlockLen
	tiles := raw.As[qgemm.Block](s.Bytes(len(choices) * perRow * int(unsafe.Sizeof(qgemm.Block{}))))
	for i, choice := range choices {
		row := i % qgemm.TileRows
		tile, rows := tiles[(i-row)*perRow:], min(qgemm.TileRows, len(choices)-(i-row))
		blocks := m.x.quantizedFrom(choice / m.k)[:perRow]
		for j := range blocks {
			tile[j*rows+row] = blocks[j]
		}
	}
	return tiles
}

// join applies a gating. It overwrites gate and up, and dst may be gate.
func join(g backend.Gating, dst, gate, up []float32) {
	if limit := float64(g.Limit); !math.IsInf(limit, 1) {
		vec.Unary(backend.Unary{Op: backend.Clamp, Alpha: math.Inf(-1), Beta: limit}, gate, gate)
		vec.Unary(backend.Unary{Op: backend.Clamp, Alpha: -limit, Beta: limit}, up, up)
	}
	if g.Shift != 0 {
		vec.Shift(up, up, g.Shift)
	}
	if g.Slope != 1 {
		vec.Scale(gate, gate, g.Slope)
		vec.Scale(up, up, 1/g.Slope)
	}
	vec.Activate(g.Activation, gate, gate)
	vec.Mul(dst, gate, up)
}
