package tensor

import (
	"math"
	"math/rand/v2"

	"github.com/wick/wick/internal/quant"
)

// Uniform returns floats of type d drawn evenly from low up to but without high. A source with the same seed,
// such as rand.NewPCG(1, 2), gives the same numbers on every device.
func Uniform(on Place, d DType, source rand.Source, low, high float64, shape ...int) *Tensor {
	op := beginOn("Uniform", on)
	defer op.end()
	if span := high - low; !(span >= 0) || math.IsInf(span, 0) {
		op.fail("%v to %v is not a finite range", low, high)
	}
	random := op.random(d, source)
	var stored [4]byte
	var rounded [1]float32
	return generate(&op, d, shape, func(int) float64 {
		value := low + random.Float64()*(high-low)
		if d != F64 { // Rounding to a narrower type must not reach high.
			rounded[0] = float32(value)
			quant.Quantize(d, stored[:], rounded[:])
			quant.Dequantize(d, rounded[:], stored[:])
			value = float64(rounded[0])
		}
		if value >= high {
			return low
		}
		return value
	})
}

// Normal returns floats of type d drawn from a normal distribution. The source is as for [Uniform].
func Normal(on Place, d DType, source rand.Source, mean, deviation float64, shape ...int) *Tensor {
	op := beginOn("Normal", on)
	defer op.end()
	if !(deviation >= 0) {
		op.fail("the standard deviation is %v", deviation)
	}
	random := op.random(d, source)
	return generate(&op, d, shape, func(int) float64 { return mean + random.NormFloat64()*deviation })
}

func (o *op) random(d DType, source rand.Source) *rand.Rand {
	if !d.IsFloat() {
		o.fail("draws floats, not %v", d)
	}
	if source == nil {
		o.fail("the source is nil: pass one such as rand.NewPCG(1, 2)")
	}
	return rand.New(source)
}
