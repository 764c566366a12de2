package tensor

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

// Einsum multiplies its operands, and sums over the dimensions that the equation leaves out of the result:
// "bhqd,bhkd->bhqk" gives attention scores. A letter names a dimension, and "..." stands for all the others.
// Dimensions of one name broadcast, and a letter that an operand has twice takes its diagonal. Without "->", the
// result has the dimensions of "...", and then the letters that occur once, capitals first and in alphabetical order.
//
// The operands are promoted to one type, which is the result's, and are multiplied from left to right, so their order
// decides the cost. The result may have any strides, and is a view if it only rearranges one operand.
func Einsum(equation string, operands ...*Tensor) *Tensor {
	if len(operands) == 0 {
		fail("Einsum", "there are no operands")
	}
	op := begin("Einsum", operands...)
	defer op.end()
	d := operands[0].DType()
	for _, t := range operands {
		d = promote(d, t.DType())
	}
	if d == Bool {
		op.fail("is not defined for bool: convert it with To")
	}
	inputs, output := parseEquation(equation, operands)
	factors := op.factors(equation, operands, inputs)

	// A dimension is summed as soon as neither the result nor a later factor has it.
	lastUse := map[subscript]int{}
	for i, f := range factors {
		for _, s := range f.subscripts {
			lastUse[s] = i
		}
	}
	for _, s := range output {
		lastUse[s] = len(factors)
	}
	product := op.sumOver(factors[0], func(s subscript) bool { return lastUse[s] == 0 })
	for i := 1; i < len(factors); i++ {
		spent := func(s subscript) bool { return lastUse[s] == i }
		next := op.sumOver(factors[i], func(s subscript) bool { return spent(s) && !product.has(s) })
		product = op.contract(product, next, spent, sumType(d))
	}
	return op.convert(product.arranged(output), d)
}

// A factor is a tensor whose dimensions have distinct subscripts.
type factor struct {
	tensor     *Tensor
	subscripts []subscript
}

func (f factor) has(s subscript) bool { return slices.Contains(f.subscripts, s) }

// arranged returns a view with the dimensions in the given order.
func (f factor) arranged(order []subscript) *Tensor {
	axes := make([]int, len(order))
	for i, s := range order {
		axes[i] = slices.Index(f.subscripts, s)
	}
	return f.tensor.Permute(axes...)
}

// factors views the operands along their diagonals, and without the dimensions that only broadcast.
func (o *op) factors(equation string, operands []*Tensor, inputs [][]subscript) []factor {
	sizes := map[subscript]int{}
	for i, t := range operands {
		for axis, s := range inputs[i] {
			size, first := t.view.Shape[axis], t.view.Shape[slices.Index(inputs[i], s)]
			if size != first {
				o.fail("in %q, %v is both %d and %d in shape %v", equation, s, first, size, t.view.Shape)
			}
			known, ok := sizes[s]
			if !ok || known == 1 {
				sizes[s] = size
			} else if size != 1 && size != known {
				o.fail("in %q, %v is %d in shape %v, and %d before", equation, s, size, t.view.Shape, known)
			}
		}
	}
	factors := make([]factor, len(operands))
	for i, t := range operands {
		f := &factors[i]
		var shape, strides []int
		for axis, s := range inputs[i] {
			switch size, stride := t.view.Shape[axis], t.view.Strides[axis]; {
			case f.has(s):
				strides[slices.Index(f.subscripts, s)] += stride
			case size == sizes[s]:
				f.subscripts, shape, strides = append(f.subscripts, s), append(shape, size), append(strides, stride)
			}
		}
		f.tensor = t.reshaped(shape)
		f.tensor.scope = o.scope // A weight's copies are temporaries too.
		copy(f.tensor.view.Strides, strides)
	}
	return factors
}

// sumOver adds up the dimensions that are chosen.
func (o *op) sumOver(f factor, chosen func(subscript) bool) factor {
	var axes []int
	for axis, s := range f.subscripts {
		if chosen(s) {
			axes = append(axes, axis)
		}
	}
	if len(axes) == 0 {
		return f
	}
	total, _ := o.fold(backend.Sum, f.tensor, axes)
	return factor{total, slices.DeleteFunc(slices.Clone(f.subscripts), chosen)}
}

// dimensions are some of a factor's, which a matrix product takes as one.
type dimensions struct {
	subscripts []subscript
	shape      []int
}

// pick returns the dimensions that are chosen, in their order.
func (f factor) pick(chosen func(subscript) bool) (d dimensions) {
	for axis, s := range f.subscripts {
		if chosen(s) {
			d.subscripts, d.shape = append(d.subscripts, s), append(d.shape, f.tensor.view.Shape[axis])
		}
	}
	return d
}

// matrices returns the factor as [batch, rows, columns].
func (f factor) matrices(batch, rows, columns dimensions) *Tensor {
	size := func(d dimensions) int { return countElements("Einsum", d.shape) }
	ordered := f.arranged(slices.Concat(batch.subscripts, rows.subscripts, columns.subscripts))
	return ordered.Reshape(size(batch), size(rows), size(columns))
}

// contract multiplies two factors in type d, and sums over the dimensions that both have and that are spent.
func (o *op) contract(a, b factor, spent func(subscript) bool, d DType) factor {
	batch := a.pick(func(s subscript) bool { return b.has(s) && !spent(s) })
	depth := a.pick(func(s subscript) bool { return b.has(s) && spent(s) })
	rows := a.pick(func(s subscript) bool { return !b.has(s) })
	columns := b.pick(func(s subscript) bool { return !a.has(s) })
	a.tensor, b.tensor = o.convert(a.tensor, d), o.convert(b.tensor, d)
	left, right := a.matrices(batch, rows, depth), b.matrices(batch, depth, columns)

	var out *Tensor
	switch { // A batch of outer or dot products would leave a matrix kernel's tiles nearly empty.
	case left.Dim(2) == 1:
		out = o.combine(backend.Mul, left, right)
	case left.Dim(1) == 1 && right.Dim(2) == 1:
		out, _ = o.fold(backend.Sum, o.combine(backend.Mul, left, right.Transpose(1, 2)), []int{2})
	default:
		out = o.matMul(left, right, false)
	}
	return factor{
		out.reshaped(slices.Concat(batch.shape, rows.shape, columns.shape)),
		slices.Concat(batch.subscripts, rows.subscripts, columns.subscripts),
	}
}
