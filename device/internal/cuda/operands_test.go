package cuda_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/device/internal/cuda"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/tensor"
)

var blockTypes = []tensor.DType{
	dtype.Q8_0, dtype.Q4_0, dtype.Q4_1, dtype.Q5_0, dtype.Q5_1, dtype.Q4_K, dtype.Q5_K, dtype.Q6_K, dtype.IQ4_NL,
	dtype.Q2_K, dtype.Q3_K, dtype.IQ4_XS, dtype.MXFP4,
}

// maker makes seeded operands on a device, and keeps their values for references computed in f64.
type maker struct {
	dev    *device.Device
	random *rand.Rand
}

func newMaker(dev *device.Device) maker { return maker{dev, rand.New(rand.NewPCG(1, 2))} }

type operand struct {
	*tensor.Tensor
	values []float32 // after rounding to the tensor's type
}

func (m maker) normal(d tensor.DType, shape ...int) operand {
	count := 1
	for _, size := range shape {
		count *= size
	}
	values, data := make([]float32, count), make([]byte, d.Bytes(count))
	for i := range values {
		values[i] = float32(m.random.NormFloat64())
	}
	quant.Quantize(d, data, values)
	quant.Dequantize(d, values, data)
	return operand{tensor.FromBytes(m.dev, d, data, shape...), values}
}

func dot(x, y []float32) (sum float64) {
	for i := range x {
		sum += float64(x[i]) * float64(y[i])
	}
	return sum
}

// Errors, relative to the largest result: a few roundings of f32, and of the 16 bits kept of quantised weights.
const floatTolerance, blockTolerance = 5e-6, 3e-5

func toleranceFor(d tensor.DType) float64 {
	if d.IsQuantized() {
		return blockTolerance
	}
	return floatTolerance
}

func checkClose(t *testing.T, got *tensor.Tensor, want []float64, tolerance float64) {
	t.Helper()
	largest := 0.0
	for _, x := range want {
		largest = max(largest, math.Abs(x))
	}
	values := tensor.ToSlice[float32](got)
	if len(values) != len(want) {
		t.Fatalf("got %d elements, want %d", len(values), len(want))
	}
	for i, x := range values {
		if diff := math.Abs(float64(x) - want[i]); math.IsNaN(diff) || diff > tolerance*largest {
			t.Fatalf("element %d of %v is %v, want %v", i, got.Shape(), x, want[i])
		}
	}
}

func statsOf(dev *device.Device) cuda.Stats { return backend.Of(dev).(*cuda.Backend).Stats() }
