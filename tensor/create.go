package tensor

import (
	"math"

	"github.com/wick/wick/internal/raw"
)

// Empty returns a tensor whose elements are undefined until they are written.
func Empty(on Place, d DType, shape ...int) *Tensor {
	op := beginOn("Empty", on)
	defer op.end()
	return op.result(d, shape...)
}

// Zeros returns a tensor of zeros.
func Zeros(on Place, d DType, shape ...int) *Tensor { return full("Zeros", on, d, uint8(0), shape) }

// Ones returns a tensor of ones.
func Ones(on Place, d DType, shape ...int) *Tensor { return full("Ones", on, d, uint8(1), shape) }

// Full returns a tensor whose every element is value, converted to type d. A value beyond the range of d is an error.
func Full[T Element](on Place, d DType, value T, shape ...int) *Tensor {
	return full("Full", on, d, value, shape)
}

func full[T Element](name string, on Place, d DType, value T, shape []int) *Tensor {
	op := beginOn(name, on)
	defer op.end()
	out := op.result(d, shape...)
	op.assign(out, filler(&op, d, value))
	return out
}

// EmptyLike is [Empty] with t's place, type and shape.
func EmptyLike(t *Tensor) *Tensor {
	t.checkLive("EmptyLike")
	return Empty(t, t.DType(), t.view.Shape...)
}

// ZerosLike is [Zeros] with t's place, type and shape.
func ZerosLike(t *Tensor) *Tensor { return FullLike(t, uint8(0)) }

// OnesLike is [Ones] with t's place, type and shape.
func OnesLike(t *Tensor) *Tensor { return FullLike(t, uint8(1)) }

// FullLike is [Full] with t's place, type and shape.
func FullLike[T Element](t *Tensor, value T) *Tensor {
	t.checkLive("FullLike")
	return full("FullLike", t, t.DType(), value, t.view.Shape)
}

// Arange returns the vector start, start+step, and so on, up to but without end, converted to type d.
func Arange[T int | float64](on Place, d DType, start, end, step T) *Tensor {
	op := beginOn("Arange", on)
	defer op.end()
	steps := math.Ceil((float64(end) - float64(start)) / float64(step))
	if step == 0 || step > 0 && end < start || step < 0 && end > start || !(steps <= maxElements) {
		op.fail("cannot count from %v to %v by %v", start, end, step)
	}
	count := int(steps)
	if dtypeOf[T]() == I64 && start != end { // A float cannot tell large integers apart.
		span, stride := uint64(max(start, end)-min(start, end)), uint64(max(step, -step))
		count = int((span-1)/stride + 1)
	}
	return generate(&op, d, []int{count}, func(i int) T { return start + T(i)*step })
}

// generate returns a tensor whose element i is computed on the host, a batch at a time.
func generate[T Element](o *op, d DType, shape []int, element func(i int) T) *Tensor {
	out := o.result(d, shape...)
	flat := out.reshaped([]int{out.Len()})
	batch := make([]T, min(out.Len(), 1<<16))
	staged := o.result(dtypeOf[T](), len(batch))
	for start := 0; start < out.Len(); start += len(batch) {
		batch = batch[:min(len(batch), out.Len()-start)]
		for i := range batch {
			batch[i] = element(start + i)
		}
		o.backend.Upload(staged.view.Buf, raw.Bytes(batch))
		o.assign(flat.stepped(0, start, len(batch), 1), staged.stepped(0, 0, len(batch), 1))
	}
	return out
}
