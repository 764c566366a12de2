package optest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

var inf, nan = math.Inf(1), math.NaN()

// An input describes a tensor. The same description in the same place among a case's inputs gives the same values.
type input struct {
	label   string
	dtype   tensor.DType
	shape   []int
	element func(r *rand.Rand, i int) float64
}

// random is F32 values of about the standard normal distribution, which every platform rounds alike.
func random(shape ...int) input {
	return input{"random", tensor.F32, shape, func(r *rand.Rand, _ int) float64 {
		const unit = 1 << 20
		return float64(r.IntN(2*unit)+r.IntN(2*unit)+r.IntN(2*unit)-3*unit) / unit
	}}
}

// integers is I64 values from lo up to but without hi.
func integers(lo, hi int, shape ...int) input {
	return input{fmt.Sprintf("%d..%d", lo, hi), tensor.I64, shape, func(r *rand.Rand, _ int) float64 {
		return float64(lo + r.IntN(hi-lo))
	}}
}

// values is an F32 vector.
func values(list ...float64) input {
	return input{fmt.Sprint(list), tensor.F32, []int{len(list)}, func(_ *rand.Rand, i int) float64 { return list[i] }}
}

func (in input) as(d tensor.DType) input {
	in.dtype = d
	return in
}

func (in input) shaped(shape ...int) input {
	in.shape = shape
	return in
}

func (in input) times(factor float64) input {
	element := in.element
	in.label = fmt.Sprintf("%v*%s", factor, in.label)
	in.element = func(r *rand.Rand, i int) float64 { return factor * element(r, i) }
	return in
}

func (in input) String() string { return fmt.Sprintf("%s:%v%v", in.label, in.dtype, in.shape) }

var host = device.CPU(device.Threads(1))

// tensor converts on the host, so that every device starts from the bytes that PyTorch had.
func (in input) tensor(dev *device.Device, place int) *T {
	n := 1
	for _, size := range in.shape {
		n *= size
	}
	r, data := rand.New(rand.NewPCG(uint64(place), uint64(n))), make([]float64, n)
	for i := range data {
		data[i] = in.element(r, i)
	}
	return tensor.FromBytes(dev, in.dtype, tensor.FromSlice(host, data).To(in.dtype).Bytes(), in.shape...)
}
