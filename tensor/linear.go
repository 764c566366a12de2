package tensor

import "github.com/wick/wick/internal/backend"

// Projection holds the parameters of a linear map, in PyTorch's layout and of any type.
type Projection struct {
	Weight *Tensor // [out, in]
	Bias   *Tensor // [out], or nil
}

// Linear returns x·weightᵀ + bias in F32, for x of shape [..., in] and weight of shape [out, in]. The bias may be nil.
func Linear(x, weight, bias *Tensor) *Tensor {
	return Linears(x, Identity, Projection{weight, bias})[0]
}

// Linears returns a([Linear](x, p.Weight, p.Bias)) for each projection, in one pass.
func Linears(x *Tensor, a Activation, projections ...Projection) []*Tensor {
	op := begin("Linear", x)
	defer op.end()
	for _, p := range projections {
		op.useProjection(x, p)
	}
	results := make([]*Tensor, len(projections))
	products := productLists.get()
	defer productLists.put(products)
	for i, p := range projections {
		results[i] = op.projected(x, p)
		if results[i].Len() > 0 {
			*products = append(*products, op.product(results[i], p))
		}
	}
	if len(*products) > 0 {
		op.backend.Linear(op.linearInput(x), op.activation(a), *products)
	}
	return results
}

// GatedLinear returns a(gate(x)) * up(x) in one pass, where gate and up are applied as by [Linear].
func GatedLinear(x *Tensor, a Activation, gate, up Projection) *Tensor {
	op := begin("GatedLinear", x)
	defer op.end()
	op.useProjection(x, gate)
	op.useProjection(x, up)
	if gate.Weight.Dim(0) != up.Weight.Dim(0) {
		op.fail("gate %v and up %v differ in shape", gate.Weight.view.Shape, up.Weight.view.Shape)
	}
	out := op.projected(x, gate)
	if out.Len() > 0 {
		op.backend.GatedLinear(op.linearInput(x), op.activation(a), op.product(out, gate), op.product(out, up))
	}
	return out
}

func (o *op) useProjection(x *Tensor, p Projection) {
	o.use(p.Weight)
	if x.Rank() == 0 || p.Weight.Rank() != 2 || x.Dim(-1) != p.Weight.Dim(1) {
		o.fail("input %v does not match weight %v", x.view.Shape, p.Weight.view.Shape)
	}
	o.useBias(p)
}

func (o *op) useBias(p Projection) {
	if p.Bias != nil {
		o.use(p.Bias)
		if p.Bias.Rank() != 1 || p.Bias.Dim(0) != p.Weight.Dim(0) {
			o.fail("bias %v does not match weight %v", p.Bias.view.Shape, p.Weight.view.Shape)
		}
	}
}

// projected allocates the result of applying p to x.
func (o *op) projected(x *Tensor, p Projection) *Tensor {
	shape := append(make([]int, 0, 8), x.view.Shape...)
	shape[len(shape)-1] = p.Weight.Dim(0)
	return o.result(F32, shape...)
}

func (o *op) product(dst *Tensor, p Projection) backend.Product {
	product := backend.Product{Dst: dst.view, Weight: o.linearOperand(p.Weight, o.weight)}
	product.Fast = o.scope.inherited() == Fast
	if p.Bias != nil {
		product.Bias = o.dense(p.Bias, F32).view
	}
	return product
}

func (o *op) linearInput(x *Tensor) backend.View {
	return o.linearOperand(x, func(x *Tensor) *Tensor { return o.dense(x, F32) })
}

// linearOperand prepares an input or a weight. A sum of no terms becomes a sum of one zero, which spares every
// back end the case.
func (o *op) linearOperand(t *Tensor, prepare func(*Tensor) *Tensor) backend.View {
	if t.Dim(-1) > 0 {
		return prepare(t).view
	}
	zeros := o.result(F32, append(t.Shape()[:t.Rank()-1], 1)...)
	o.backend.Upload(zeros.view.Buf, make([]byte, F32.Bytes(zeros.Len())))
	return zeros.view
}

// weight returns a matrix in a form that the fused primitives read, converting it only if it must.
func (o *op) weight(t *Tensor) *Tensor {
	if d := t.DType(); d == F16 || d == BF16 || d.IsQuantized() {
		return o.dense(t, d)
	}
	return o.dense(t, F32)
}
