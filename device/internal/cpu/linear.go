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
	quantized  *backend.Buffer // its rows as qgemm blocks, if any weight is quantised
	rounded    *backend.Buffer // its rows as gemm.Pairs, if any product takes them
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
		at := blocks[task]
		p := &products[at.matrix]
		dst := at.of(p.Dst)
		sums := dst
		if in.rows <= dotRows {
			// Another core read the destination last, and waiting for it line by line would stall the stream of weights.
			sums = at.scratch(s)
		} else if act == backend.Identity {
			in.project(dst, p, at, nil, s)
			return
		}
		in.project(sums, p, at, func(row int) { vec.Activate(act, dst.Row(row, at.cols), sums.Row(row, at.cols)) }, s)
	})
}

// GatedLinear implements backend.Fused.
func (b *Backend) GatedLinear(x backend.View, act backend.Activation, gate, up backend.Product) {
	pair := []backend.Product{gate, up}
	in := b.prepare(x, pair...)
	defer b.release(in)
	blocks := b.cutLinear(in, pair[:1])
	b.pool.Run(len(blocks), func(task int, s *pool.Scratch) {
		at := blocks[task]
		dst, gates, ups := at.of(pair[0].Dst), at.scratch(s), at.scratch(s)
		in.project(gates, &pair[0], at, nil, s)
		in.project(ups, &pair[1], at, func(row int) {
			gate := gates.Row(row, at.cols)
			vec.Activate(act, gate, gate)
			vec.Mul(dst.Row(row, at.cols), gate, ups.Row(row, at.cols))
		}, s)
	})
}

func (b *Backend) prepare(x backend.View, products ...backend.Product) *input {
	rows, cols := x.Rows()
	in := inputs.Get().(*input)
	in.Matrix, in.rows, in.cols = gemm.Matrix{Data: floats(x), Stride: cols}, rows, cols
	for i := range products {
		if products[i].Weight.DType.IsQuantized() && in.quantized == nil {
			in.quantized = b.quantizeRows(in, interleaved(products[i].Weight).Kernels)
		}
		if in.takesPairs(&products[i]) && in.rounded == nil {
			b.roundRows(in)
		}
	}
	return in
}

func (b *Backend) release(in *input) {
	if in.quantized != nil {
		b.Free(in.quantized)
	}
	if in.rounded != nil {
		b.Free(in.rounded)
	}
	*in = input{blocks: in.blocks[:0]}
	inputs.Put(in)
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
		x := raw.As[qgemm.Block](in.quantized.Host)[at.row*in.cols/qgemm.BlockLen:]
		qgemm.Multiply(c, x, interleaved(*w), at.rows, w.Offset/in.cols+at.col, at.cols, s)
		gemm.Finish(c, at.rows, at.cols, bias, then)
		return
	}
	weights := gemm.Packed{Data: bytesOf(*w), DType: w.DType, Stride: w.DType.Bytes(in.cols)}
	x, depth := in.Matrix, in.cols
	if in.takesPairs(p) {
		x, depth, weights.DType = in.pairs(), in.cols/2, gemm.Pairs
	}
	multiplyTransposed(c, x.From(at.row, 0), weights.From(at.col, 0), at, in.rows, depth, bias, then, s)
}
