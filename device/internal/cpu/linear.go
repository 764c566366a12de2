package cpu

import (
	"sync"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/qgemm"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
)

// dotRows is the most rows for which reading float weights directly beats packing them.
const dotRows = 18

// input is the left operand of a Linear.
type input struct {
	gemm.Matrix
	rows, cols int
	quantized  []qgemm.Block     // its rows in tiles, if any weight is quantised
	rounded    gemm.Matrix       // its rows as gemm.Pairs, if any product takes them
	buffers    []*backend.Buffer // the pooled memory of those
	blocks     []block
}

// inputs recycles the lists of blocks, which would otherwise be most of what a large model's step allocates.
var inputs = sync.Pool{New: func() any { return new(input) }}

// Linear implements backend.Fused.
func (b *Backend) Linear(x backend.View, act backend.Activation, products []backend.Product) {
	in := b.prepare(x, products...)
	defer b.release(in)
	blocks := b.cutLinear(in, products)
	b.pool.Run(len(blocks), func(task int, s *pool.Scratch) {
		whole := blocks[task]
		p := &products[whole.matrix]
		for row, height := 0, b.stripRows(whole, &p.Weight); row < whole.rows; row += height {
			s.Rewind(0)
			at := whole.strip(row, height)
			dst := at.of(p.Dst)
			sums := dst
			if in.rows <= dotRows || height < whole.rows {
				// Another core read the destination last, and waiting for it line by line would stall the products.
				sums = at.scratch(s)
			} else if act == backend.Identity {
				in.project(dst, p, at, nil, s)
				continue
			}
			in.project(sums, p, at, func(row int) { vec.Activate(act, dst.Row(row, at.cols), sums.Row(row, at.cols)) }, s)
		}
	})
}

// GatedLinear implements backend.Fused.
func (b *Backend) GatedLinear(x backend.View, act backend.Activation, gate, up backend.Product) {
	pair := []backend.Product{gate, up}
	in := b.prepare(x, pair...)
	defer b.release(in)
	blocks := b.cutLinear(in, pair[:1])
	b.pool.Run(len(blocks), func(task int, s *pool.Scratch) {
		whole := blocks[task]
		for row, height := 0, b.stripRows(whole, &pair[0].Weight, &pair[1].Weight); row < whole.rows; row += height {
			s.Rewind(0)
			at := whole.strip(row, height)
			dst, gates, ups := at.of(pair[0].Dst), at.scratch(s), at.scratch(s)
			in.project(gates, &pair[0], at, nil, s)
			in.project(ups, &pair[1], at, func(row int) {
				gate := gates.Row(row, at.cols)
				vec.Activate(act, gate, gate)
				vec.Mul(dst.Row(row, at.cols), gate, ups.Row(row, at.cols))
			}, s)
		}
	})
}

func (b *Backend) prepare(x backend.View, products ...backend.Product) *input {
	rows, cols := x.Rows()
	in := inputs.Get().(*input)
	in.Matrix, in.rows, in.cols = gemm.Matrix{Data: floats(x), Stride: cols}, rows, cols
	for i := range products {
		if products[i].Weight.DType.IsQuantized() && in.quantized == nil {
			b.quantizeRows(in, interleaved(products[i].Weight).Kernels)
		}
		if in.takesPairs(&products[i]) && in.rounded.Data == nil {
			b.roundRows(in)
		}
	}
	return in
}

func (b *Backend) release(in *input) {
	b.clearInput(in)
	inputs.Put(in)
}

func (b *Backend) clearInput(in *input) {
	for _, buf := range in.buffers {
		b.Free(buf)
	}
	clear(in.buffers)
	*in = input{buffers: in.buffers[:0], blocks: in.blocks[:0]}
}

// allocFor returns memory that lasts until in is cleared.
func (b *Backend) allocFor(in *input, size int) []byte {
	buf := b.AllocPooled(size)
	in.buffers = append(in.buffers, buf)
	return buf.Host
}

// allocFloats returns such memory for rows of the given stride.
func (b *Backend) allocFloats(in *input, stride int) gemm.Matrix {
	return gemm.Matrix{Data: raw.As[float32](b.allocFor(in, 4*in.rows*stride)), Stride: stride}
}

func (b *Backend) cutLinear(in *input, products []backend.Product) []block {
	widths := make([]int, 0, 4)
	for i := range products {
		widths = append(widths, products[i].Weight.Shape[0])
	}
	if in.rows <= dotRows {
		in.blocks = cutStreams(in.blocks, in.rows, widths, products[0].Weight.DType.Bytes(in.cols), b.Threads())
		return in.blocks
	}
	return cutBlocks(in.rows, widths, b.Threads())
}

// project computes one block of x·Weightᵀ + Bias into c, and calls then, if it is not nil, with each finished row.
func (in *input) project(c gemm.Matrix, p *backend.Product, at block, then func(row int), s *pool.Scratch) {
	bias := floats(p.Bias)
	if bias != nil {
		bias = bias[at.col:][:at.cols]
	}
	w := &p.Weight
	if w.DType.IsQuantized() {
		multiplyQuantized(c, in.quantizedFrom(at.row), w, at.rows, at.col, at.cols, s)
		gemm.Finish(c, at.rows, at.cols, bias, then)
		return
	}
	weights := gemm.Packed{Data: bytesOf(*w), DType: w.DType, Stride: w.DType.Bytes(in.cols)}
	x, depth := in.Matrix, in.cols
	if in.takesPairs(p) {
		x, depth, weights.DType = in.rounded, in.cols/2, gemm.Pairs
	}
	multiplyTransposed(c, x.From(at.row, 0), weights.From(at.col, 0), at, in.rows, depth, bias, then, s)
}
