package tensor

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

// StateSpan is one sequence of a ragged batch, for an operation that carries a state along it. It takes the next Rows
// rows of the operands.
type StateSpan struct {
	Rows  int
	State *Tensor // contiguous F32, which the operation updates in place
}

// ShortConv convolves each channel of x, [rows, channels], with its own column of weight, [taps, channels], whose last
// row multiplies the present token. It adds bias, [channels] or nil, applies an activation, and returns F32.
// A state is the taps-1 rows before its span, which are zeros at the start of a sequence.
func ShortConv(x, weight, bias *Tensor, a Activation, spans ...StateSpan) *Tensor {
	op := begin("ShortConv", x, weight)
	defer op.end()
	if x.Rank() != 2 || weight.Rank() != 2 || weight.Dim(0) == 0 || weight.Dim(1) != x.Dim(1) {
		op.fail("input %v does not match weight %v", x.view.Shape, weight.view.Shape)
	}
	op.useAffine(x, x.Dim(1), nil, bias)
	act, states := op.activation(a), op.useStates(spans, x.Dim(0), weight.Dim(0)-1, x.Dim(1))
	out := op.result(F32, x.view.Shape...)
	if out.Len() > 0 {
		op.backend.ShortConv(out.view, op.dense(x, F32).view, op.dense(weight, F32).view, op.optionalRow(bias), act, states)
	}
	return out
}

// useStates adds the states, which must have the given shape, to the operands. It returns the spans that have rows.
func (o *op) useStates(spans []StateSpan, rows int, shape ...int) []backend.StateSpan {
	used, row := make([]backend.StateSpan, 0, len(spans)), 0
	for i, span := range spans {
		state := span.State
		o.use(state)
		o.checkWritable(state)
		if state.DType() != F32 || !state.IsContiguous() || !slices.Equal(state.view.Shape, shape) {
			o.fail("state %d is %v%v, and not a contiguous f32%v", i, state.DType(), state.view.Shape, shape)
		}
		overlaps := func(other StateSpan) bool {
			distance := other.State.view.Offset - state.view.Offset
			return other.State.storage == state.storage && max(distance, -distance) < state.Len()
		}
		if slices.ContainsFunc(spans[:i], overlaps) {
			o.fail("state %d overlaps an earlier one", i)
		}
		if span.Rows < 0 || span.Rows > rows-row {
			o.fail("span %d takes %d of the %d rows that are left", i, span.Rows, rows-row)
		}
		if span.Rows > 0 {
			used = append(used, backend.StateSpan{Row: row, Rows: span.Rows})
			if state.Len() > 0 {
				used[len(used)-1].State = state.view
			}
		}
		row += span.Rows
	}
	if row != rows {
		o.fail("the spans take %d of %d rows", row, rows)
	}
	return used
}
