package tensor_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func TestRandomTensorsFollowTheirDistributions(t *testing.T) {
	const count = 100_000
	dev := device.CPU()
	for _, d := range []tensor.DType{tensor.F64, tensor.F32, tensor.F16, tensor.BF16} {
		uniform := tensor.ToSlice[float64](tensor.Uniform(dev, d, rand.NewPCG(1, 2), -1, 1, count))
		mean, deviation := stat.MeanStdDev(uniform, nil)
		if slices.Min(uniform) < -1 || slices.Max(uniform) >= 1 || math.Abs(mean) > 0.01 || math.Abs(deviation-1/math.Sqrt(3)) > 0.01 {
			t.Errorf("uniform %v: from %v to %v, mean %v, deviation %v", d, slices.Min(uniform), slices.Max(uniform), mean, deviation)
		}
		normal := func(seed uint64) []float64 {
			return tensor.ToSlice[float64](tensor.Normal(dev, d, rand.NewPCG(seed, 2), 3, 2, count))
		}
		values := normal(1)
		if mean, deviation := stat.MeanStdDev(values, nil); math.Abs(mean-3) > 0.03 || math.Abs(deviation-2) > 0.03 {
			t.Errorf("normal %v: mean %v, deviation %v", d, mean, deviation)
		}
		if !slices.Equal(values, normal(1)) || slices.Equal(values, normal(2)) {
			t.Errorf("normal %v: the seed does not decide the numbers", d)
		}
	}
}

func TestLargeIntegersStayExact(t *testing.T) {
	const large = 1<<62 + 1
	dev := device.CPU()
	if got := tensor.ToSlice[int](tensor.Arange(dev, tensor.I64, large, large-5, -2)); !slices.Equal(got, []int{large, large - 2, large - 4}) {
		t.Errorf("Arange gave %v", got)
	}
	if got := tensor.Item[uint64](tensor.Full(dev, tensor.U64, uint64(math.MaxUint64), 1, 1)); got != math.MaxUint64 {
		t.Errorf("Full gave %v", got)
	}
}

// PyTorch refuses the same values, except that it wraps -1 in an unsigned type.
func TestAFillThatDoesNotFitIsRefused(t *testing.T) {
	dev := device.CPU()
	half, everywhere := tensor.Zeros(dev, tensor.F16, 2), tensor.Ones(dev, tensor.Bool, 2)
	for _, fill := range []func(){
		func() { tensor.Full(dev, tensor.I8, 300, 2) },
		func() { tensor.Full(dev, tensor.I8, -128.5, 2) },
		func() { tensor.Full(dev, tensor.U8, -1, 2) },
		func() { tensor.Full(dev, tensor.I32, math.NaN(), 2) },
		func() { tensor.Full(dev, tensor.I64, uint64(1<<63), 2) },
		func() { tensor.Full(dev, tensor.BF16, 1e39, 2) },
		func() { tensor.Full(dev, tensor.F32, -1e39, 2) },
		func() { tensor.FullLike(half, 70000) },
		func() { half.MaskedFill(everywhere, -1e9) },
		func() { half.Pad(0, 1, 1, 65510) },
	} {
		wantError(t, "does not fit", fill)
	}
	for want, x := range map[float64]*tensor.Tensor{
		127:           tensor.Full(dev, tensor.I8, 127.5),
		1:             tensor.Full(dev, tensor.Bool, 300),
		math.MaxInt64: tensor.Full(dev, tensor.I64, math.MaxInt64),
		math.MinInt64: tensor.Full(dev, tensor.I64, math.MinInt64),
		-65504:        tensor.Full(dev, tensor.F16, -65504),
		math.Inf(-1):  tensor.Full(dev, tensor.F16, math.Inf(-1)),
	} {
		if got := tensor.Item[float64](x); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAnyByteButZeroIsTrue(t *testing.T) {
	dev, data := device.CPU(), []byte{0, 1, 2, 255}
	for _, x := range []*tensor.Tensor{tensor.FromBytes(dev, tensor.Bool, data, 4), tensor.Borrow(dev, tensor.Bool, data, nil, 4)} {
		if got := x.Bytes(); !slices.Equal(got, []byte{0, 1, 1, 1}) || tensor.Item[int](x.Sum()) != 3 || data[3] != 255 {
			t.Errorf("got %v from %v", got, data)
		}
	}
}

func TestGonumMatrices(t *testing.T) {
	part := mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9}).Slice(1, 3, 0, 3)
	x := tensor.FromMatrix(device.CPU(), part.T())
	if got := tensor.ToSlice[int](x); !slices.Equal(got, []int{4, 7, 5, 8, 6, 9}) || x.Dim(0) != 3 {
		t.Errorf("got %v", x)
	}
	if back := x.To(tensor.F16).Transpose(0, 1).ToMatrix(); !mat.Equal(back, part) {
		t.Errorf("got %v", mat.Formatted(back))
	}
	if empty := tensor.FromMatrix(x, new(mat.Dense)); !empty.ToMatrix().IsEmpty() {
		t.Errorf("got %v", empty)
	}
}

func TestToDevice(t *testing.T) {
	from, to := device.CPU(), device.CPU(device.Threads(1))
	x := tensor.Arange(from, tensor.BF16, 0, 6, 1).Reshape(2, 3).Transpose(0, 1)
	moved := x.ToDevice(to)
	if x.ToDevice(from) != x || moved.Device() != to || moved.DType() != tensor.BF16 || moved.String() != x.String() {
		t.Errorf("%v became %v", x, moved)
	}
}

func TestQuantizingCastsAndRowSlices(t *testing.T) {
	x := tensor.Normal(device.CPU(), tensor.F32, rand.NewPCG(3, 4), 0, 1, 256, 1030).Transpose(0, 1) // more than one band
	exact := tensor.ToSlice[float64](x)
	// Half a step of b bits over six deviations errs by about 1.8/2^b.
	for d, limit := range map[tensor.DType]float64{tensor.Q8_0: 0.008, tensor.Q5_1: 0.06, tensor.Q4_0: 0.12, tensor.Q6_K: 0.03} {
		q := x.To(d)
		values := tensor.ToSlice[float64](q)
		squares := 0.0
		for i, v := range values {
			squares += (v - exact[i]) * (v - exact[i])
		}
		if err := math.Sqrt(squares / float64(len(values))); q.DType() != d || err == 0 || err > limit {
			t.Errorf("%v: got %v with an error of %v", d, q.DType(), err)
		}
		if rows := tensor.ToSlice[float64](q.Narrow(0, 5, 20).Chunk(2, 0)[1]); !slices.Equal(rows, values[15*256:25*256]) {
			t.Errorf("%v: a slice of rows differs from those rows", d)
		}
	}
}

func TestReshapeAllocatesOneHeader(t *testing.T) {
	x := tensor.Zeros(device.CPU(), tensor.F32, 4, 6)
	if n := testing.AllocsPerRun(10, func() { x = x.Reshape(4, -1, 2) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}
