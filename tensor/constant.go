package tensor

import (
	"math"
	"reflect"

	"github.com/wick/wick/internal/raw"
)

// constant returns a value as a tensor of rank 0 and type d, in the operation's scope.
func constant[T Element](o *op, d DType, value T) *Tensor {
	t := o.result(dtypeOf[T]())
	o.backend.Upload(t.view.Buf, raw.Bytes([]T{value}))
	return o.dense(t, d)
}

// filler is constant for a caller's value. It refuses one that type d would wrap, garble or make infinite.
func filler[T Element](o *op, d DType, value T) *Tensor {
	if !fits(d, approximate(value)) {
		o.fail("%v does not fit in %v", value, d)
	}
	return constant(o, d, value)
}

var largestFloat = map[DType]float64{F16: 65504, BF16: 0x1.fep127, F32: math.MaxFloat32}

func fits(d DType, value float64) bool {
	if d.IsInteger() {
		least, limit := 0.0, math.Ldexp(1, 8*d.Bytes(1))
		if d >= I8 {
			least, limit = -limit/2, limit/2
		}
		return value >= least && value < limit
	}
	largest, bounded := largestFloat[d]
	return !bounded || math.IsInf(value, 0) || !(math.Abs(value) > largest)
}

// approximate returns value as a float64. An integer loses its low bits rather than round up past a type's limit.
func approximate[T Element](value T) float64 {
	const low = 1<<11 - 1
	switch v := reflect.ValueOf(value); {
	case v.CanFloat():
		return v.Float()
	case v.CanInt() && v.Int() > 1<<53:
		return float64(v.Int() &^ low)
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint() && v.Uint() > 1<<53:
		return float64(v.Uint() &^ low)
	case v.CanUint():
		return float64(v.Uint())
	}
	return 0 // Every type holds a bool.
}
