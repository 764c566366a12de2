package tensor

// Where returns a where the Bool cond is true, and b elsewhere. The three broadcast, and a and b are promoted.
func Where(cond, a, b *Tensor) *Tensor {
	op := begin("Where", cond, a, b)
	defer op.end()
	d := commonType(a, b)
	shape := op.broadcastShape(cond.view.Shape, op.broadcastShape(a.view.Shape, b.view.Shape))
	return op.where(shape, cond, op.convert(a, d), op.convert(b, d))
}

// MaskedFill returns a copy of t with value where the Bool mask, which broadcasts to t, is true.
func (t *Tensor) MaskedFill(mask *Tensor, value float64) *Tensor {
	op := begin("MaskedFill", t, mask)
	defer op.end()
	return op.where(t.view.Shape, mask, filler(&op, t.DType(), value), t)
}

// Tril returns a copy of t's matrices, in its last two dimensions, with zeros above a diagonal. The main diagonal
// is 0, and those above it are positive.
func (t *Tensor) Tril(diagonal int) *Tensor {
	return t.triangle("Tril", func(d int) bool { return d <= diagonal })
}

// Triu is [Tensor.Tril] with zeros below the diagonal instead.
func (t *Tensor) Triu(diagonal int) *Tensor {
	return t.triangle("Triu", func(d int) bool { return d >= diagonal })
}

func (t *Tensor) triangle(name string, keep func(diagonal int) bool) *Tensor {
	op := begin(name, t)
	defer op.end()
	if t.Rank() < 2 {
		op.fail("shape %v is not of matrices", t.view.Shape)
	}
	if t.Len() == 0 {
		return op.copyAs(t, t.DType())
	}
	// One flag for each diagonal, seen as a matrix whose rows each start a flag earlier.
	rows, cols := t.Dim(-2), t.Dim(-1)
	flags := generate(&op, Bool, []int{rows + cols - 1}, func(i int) bool { return keep(i - (rows - 1)) })
	mask := flags.stepped(0, rows-1, cols, 1).withAxis(0, rows, -1)
	return op.where(t.view.Shape, mask, t, constant(&op, t.DType(), 0))
}

func (o *op) where(shape []int, cond, a, b *Tensor) *Tensor {
	if cond.DType() != Bool {
		o.fail("the condition is %v, not bool", cond.DType())
	}
	out := o.result(a.DType(), shape...)
	if condView := o.stretch(cond, out.view.Shape); out.Len() > 0 {
		o.backend.Where(out.view, condView, o.stretch(a, out.view.Shape), o.stretch(b, out.view.Shape))
	}
	return out
}
