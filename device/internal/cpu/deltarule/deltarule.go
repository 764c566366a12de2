// Package deltarule computes the gated delta rule in chunks of 16 tokens, as matrix products.
//
// Chunks are counted from the start of the sequence, and the tokens of an unfinished one wait in the state. So prefill
// and decode do the same arithmetic, and give the same bits however a sequence is cut. A token of decode reads its
// head's matrix once, and only the last of a chunk writes it.
package deltarule

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
)

// Head is one value head's part of the operands of backend.DeltaRule, over the rows of one sequence.
type Head struct {
	Rows, KeyDim, ValueDim int

	Output, Queries, Keys, Values, Gates, Steps, Betas gemm.Matrix

	DecayRate, StepBias, Eps float32
	Norm                     []float32
}

// Run computes the head's output, and brings its state up to date.
func (h *Head) Run(memory []float32, scratch *pool.Scratch) {
	s := stateIn(memory, h.KeyDim, h.ValueDim)
	matrix := func(rows, cols int) gemm.Matrix { return gemm.Matrix{Data: scratch.Floats(rows * cols), Stride: cols} }
	most := min(h.Rows, chunk)
	t := tokens{
		keysQueries: matrix(2*most, h.KeyDim), values: matrix(most, s.width),
		decay: scratch.Floats(most), beta: scratch.Floats(most),
		products: matrix(2*most, s.width+chunk), scores: matrix(chunk, chunk),
	}
	clear(t.values.Data) // for the padding
	gates := matrix(most, h.ValueDim)
	for row := 0; row < h.Rows; row += t.count {
		t.count = min(h.Rows-row, s.room())
		h.gather(&t, gates, row)
		read := s.advance(&t)
		for i := range t.count {
			y := read.Row(i, h.ValueDim)
			vec.Norm(backend.RMSNorm, y, y, h.Norm, nil, h.Eps)
			vec.Mul(h.Output.Row(row+i, h.ValueDim), y, gates.Row(i, h.ValueDim))
		}
	}
}

// gather fills t and gates from the given row on. It copies first, so that the reads of distant rows overlap.
func (h *Head) gather(t *tokens, gates gemm.Matrix, row int) {
	decay, beta := t.decay[:t.count], t.beta[:t.count]
	for i := range t.count {
		copy(t.keysQueries.Row(i, h.KeyDim), h.Keys.Row(row+i, h.KeyDim))
		copy(t.keysQueries.Row(t.count+i, h.KeyDim), h.Queries.Row(row+i, h.KeyDim))
		copy(t.values.Row(i, h.ValueDim), h.Values.Row(row+i, h.ValueDim))
		copy(gates.Row(i, h.ValueDim), h.Gates.Row(row+i, h.ValueDim))
		decay[i], beta[i] = h.Steps.Row(row+i, 1)[0]+h.StepBias, h.Betas.Row(row+i, 1)[0]
	}
	queryLength := float32(1 / math.Sqrt(float64(h.KeyDim)))
	for i := range t.count {
		vec.SetLength(t.keysQueries.Row(i, h.KeyDim), 1, backend.KeyEps)
		vec.SetLength(t.keysQueries.Row(t.count+i, h.KeyDim), queryLength, backend.KeyEps)
	}
	vec.Activate(backend.SiLU, gates.Data[:t.count*h.ValueDim], gates.Data)
	vec.Unary(backend.Unary{Op: backend.Sigmoid}, beta, beta)
	vec.Unary(backend.Unary{Op: backend.Softplus}, decay, decay)
	vec.Scale(decay, decay, -h.DecayRate)
	vec.Unary(backend.Unary{Op: backend.Exp}, decay, decay)
}
