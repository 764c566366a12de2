package cpu

import (
	"github.com/wick/wick/device/internal/cpu/deltarule"
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

// rowsOf returns a contiguous F32 matrix, or the zero Matrix for an absent one.
func rowsOf(v backend.View) gemm.Matrix {
	if v.Buf == nil {
		return gemm.Matrix{}
	}
	return gemm.Matrix{Data: floats(v), Stride: v.Shape[len(v.Shape)-1]}
}

// ShortConv implements backend.Recurrent. A task is a strip of the channels of one sequence.
func (b *Backend) ShortConv(dst, x, weight, bias backend.View, act backend.Activation, spans []backend.StateSpan) {
	const narrowest, widest = 64, 1024 // The rows and weights of the widest just fit the first-level cache.
	taps, channels := weight.Rows()
	width := min(widest, round.Up(round.DivUp(channels*len(spans), b.Threads()), narrowest))
	strips := round.DivUp(channels, width)
	b.pool.Run(len(spans)*strips, func(task int, _ *pool.Scratch) {
		span, col := spans[task/strips], task%strips*width
		n := min(width, channels-col)
		in, out := rowsOf(x).From(span.Row, col), rowsOf(dst).From(span.Row, col)
		past, biases := rowsOf(span.State).From(0, col), rowsOf(bias).From(0, col).Data
		input := func(row int) []float32 {
			if row < 0 {
				return past.Row(taps-1+row, n)
			}
			return in.Row(row, n)
		}
		window, weights := make([][]float32, 0, 4), make([][]float32, 0, 4)
		for k := range taps {
			window, weights = append(window, input(k-taps+1)), append(weights, rowsOf(weight).From(k, col).Data)
		}
		for row := range span.Rows {
			window[taps-1] = input(row)
			y := out.Row(row, n)
			vec.SumProducts(y, window, weights)
			if biases != nil {
				vec.Add(y, y, biases)
			}
			vec.Activate(act, y, y)
			copy(window, window[1:])
		}
		for k, row := range window[:taps-1] {
			copy(past.Row(k, n), row)
		}
	})
}

// DeltaStateLen implements backend.Recurrent.
func (*Backend) DeltaStateLen(keyDim, valueDim int) int { return deltarule.StateLen(keyDim, valueDim) }

// GatedDeltaRule implements backend.Recurrent. A task is one value head of one sequence.
func (b *Backend) GatedDeltaRule(dst backend.View, r backend.DeltaRule, spans []backend.StateSpan) {
	keys := r.KeyHeads * r.KeyDim
	b.pool.Run(len(spans)*r.ValueHeads, func(task int, s *pool.Scratch) {
		span, head := spans[task/r.ValueHeads], task%r.ValueHeads
		keyHead := head / (r.ValueHeads / r.KeyHeads)
		if r.Tiled {
			keyHead = head % r.KeyHeads
		}
		from := func(v backend.View, col int) gemm.Matrix { return rowsOf(v).From(span.Row, col) }
		key, value := keyHead*r.KeyDim, head*r.ValueDim
		h := deltarule.Head{
			Rows: span.Rows, KeyDim: r.KeyDim, ValueDim: r.ValueDim, Output: from(dst, value),
			Queries: from(r.QKV, key), Keys: from(r.QKV, keys+key), Values: from(r.QKV, 2*keys+value),
			Gates: from(r.Gate, value), Steps: from(r.Step, head), Betas: from(r.Beta, head),
			DecayRate: floats(r.DecayRate)[head], StepBias: floats(r.StepBias)[head], Norm: floats(r.Norm), Eps: r.Eps,
		}
		h.Run(rowsOf(span.State).From(head, 0).Data, s)
	})
}
