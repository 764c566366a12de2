package tensor

import (
	"cmp"
	"math"
	"reflect"
	"runtime"
	"slices"

	"github.com/wick/wick/internal/backend"
)

// Route chooses k experts for each token from a router's logits, [..., experts]. It returns their F32 weights and I64
// ids, [..., k], ordered as by [Tensor.TopK]. The weights are the softmax of all the logits or, if normalize is set,
// of the chosen ones, so that they add up to 1.
func Route(logits *Tensor, k int, normalize bool) (weights, ids *Tensor) {
	op := begin("Route", logits)
	defer op.end()
	if logits.Rank() == 0 || k < 1 || k > logits.Dim(-1) {
		op.fail("cannot choose %d experts from logits of shape %v", k, logits.view.Shape)
	}
	shape := append(logits.Shape()[:logits.Rank()-1], k)
	weights, ids = op.result(F32, shape...), op.result(I64, shape...)
	if ids.Len() > 0 {
		op.backend.Route(weights.view, ids.view, op.dense(logits, F32).view, normalize)
	}
	return weights, ids
}

// An Expert is a gated feed-forward: Down of what a [Gating] makes of Gate(x) and Up(x). Its weights may be views of
// larger tensors, such as stacks of all the experts' matrices.
type Expert struct{ Gate, Up, Down Projection }

// Gating joins an expert's gate g and up u as Activation(g) * u. Its other fields, which do nothing when zero, give
// the clamped SwiGLU of gpt-oss.
type Gating struct {
	Activation Activation
	Limit      float64 // g is first lowered to at most this, and u clamped to ±Limit
	Slope      float64 // the activation is Activation(Slope·g)/Slope, which with SiLU is g·sigmoid(Slope·g)
	Shift      float64 // is added to u
}

// Experts is a set of experts that have been checked once, for [MixExperts]. Many goroutines can share it.
type Experts struct {
	set      backend.Experts
	tensors  []*Tensor // keep the memory that set has views of
	operands []*Tensor // those that an operation must hold: one serves for all that share its lender
}

// NewExperts gathers experts, without copying weights that are contiguous and F32, F16, BF16 or quantised. Their gates
// must agree in shape and type, as must their ups and their downs.
func NewExperts(experts []Expert, g Gating) *Experts {
	op := op{name: "NewExperts"}
	defer op.end()
	if len(experts) == 0 {
		op.fail("there are no experts")
	}
	e := &Experts{set: backend.Experts{Gating: op.gating(g)}}
	for _, expert := range experts {
		e.add(&op, &e.set.Gate, expert.Gate)
		e.add(&op, &e.set.Up, expert.Up)
		e.add(&op, &e.set.Down, expert.Down)
	}
	gate, up, down := e.set.Gate[0].Weight.Shape, e.set.Up[0].Weight.Shape, e.set.Down[0].Weight.Shape
	if !slices.Equal(gate, up) || down[1] != gate[0] {
		op.fail("gate %v, up %v and down %v do not match", gate, up, down)
	}
	held := map[Lender]bool{}
	for _, t := range e.tensors {
		if lender := t.storage.lender; t.scope == nil && reflect.ValueOf(lender).Comparable() {
			if held[lender] {
				continue
			}
			held[lender] = true
		}
		e.operands = append(e.operands, t)
	}
	return e
}

func (o *op) gating(g Gating) backend.Gating {
	if !(g.Limit >= 0 && g.Slope >= 0) || math.IsInf(g.Slope, 0) || math.IsNaN(g.Shift) {
		o.fail("limit %v, slope %v and shift %v are not a gating", g.Limit, g.Slope, g.Shift)
	}
	return backend.Gating{
		Activation: o.activation(g.Activation),
		Slope:      float32(cmp.Or(g.Slope, 1)), Limit: float32(cmp.Or(g.Limit, math.Inf(1))), Shift: float32(g.Shift),
	}
}

// add appends one expert's gate, up or down to those of the experts before it.
func (e *Experts) add(o *op, list *[]backend.Product, p Projection) {
	o.use(p.Weight)
	if p.Weight.Rank() != 2 || p.Weight.Len() == 0 {
		o.fail("expert %d has a weight of shape %v", len(*list), p.Weight.view.Shape)
	}
	weight := o.weight(p.Weight)
	product := backend.Product{Weight: weight.view}
	e.tensors = append(e.tensors, weight)
	if o.useBias(p); p.Bias != nil {
		bias := o.dense(p.Bias, F32)
		product.Bias, e.tensors = bias.view, append(e.tensors, bias)
	}
	*list = append(*list, product)
	if first := (*list)[0].Weight; first.DType != weight.DType() || !slices.Equal(first.Shape, weight.view.Shape) {
		o.fail("expert %d has a %v weight of shape %v where the first has a %v one of shape %v",
			len(*list)-1, weight.DType(), weight.view.Shape, first.DType, first.Shape)
	}
}

// MixExperts passes each row of x, [..., in], through the experts that its integer ids, [..., k], name. It returns
// the sum of their outputs, each times its entry of weights, as [..., out] in F32. [Route] gives weights and ids.
func MixExperts(x, weights, ids *Tensor, experts *Experts) *Tensor {
	op := begin("MixExperts", x, weights, ids)
	defer op.end()
	if experts == nil || experts.operands == nil {
		op.fail("the experts must come from NewExperts")
	}
	defer runtime.KeepAlive(experts)
	for _, t := range experts.operands {
		op.use(t)
	}
	gate, down, last := experts.set.Gate[0].Weight.Shape, experts.set.Down[0].Weight.Shape, x.Rank()-1
	if last < 0 || x.Dim(last) != gate[1] {
		op.fail("input %v does not match weight %v", x.view.Shape, gate)
	}
	chosen := ids.view.Shape
	if len(chosen) != x.Rank() || !slices.Equal(chosen[:last], x.view.Shape[:last]) || chosen[last] == 0 ||
		!slices.Equal(chosen, weights.view.Shape) || !ids.DType().IsInteger() {
		op.fail("weights %v and %v ids %v do not choose experts for input %v",
			weights.view.Shape, ids.DType(), chosen, x.view.Shape)
	}
	out := op.result(F32, append(x.Shape()[:last], down[0])...)
	if out.Len() > 0 {
		op.backend.MixExperts(out.view, op.dense(x, F32).view, op.dense(weights, F32).view, op.dense(ids, I64).view,
			&experts.set, op.scope.inherited() == Fast)
	}
	return out
}
