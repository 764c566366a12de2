package tensor

import "github.com/wick/wick/internal/backend"

// Map returns f of each element of t, converted to From, as a tensor of To's type. It calls f in row-major order
// from the caller's goroutine, so f may keep state. t must be on the CPU.
func Map[From, To Element](t *Tensor, f func(From) To) *Tensor {
	op := begin("Map", t)
	defer op.end()
	if !backend.Of(op.device).IsHost() {
		op.fail("a Go function cannot run on %v: move the tensor with ToDevice", op.device)
	}
	values := ToSlice[From](t)
	return generate(&op, dtypeOf[To](), t.view.Shape, func(i int) To { return f(values[i]) })
}
