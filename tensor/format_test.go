package tensor_test

import (
	"math"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func TestString(t *testing.T) {
	dev := device.CPU()
	count := func(n int) *tensor.Tensor { return tensor.Arange(dev, tensor.I32, 0, n, 1) }
	for want, x := range map[string]*tensor.Tensor{
		"7":                           tensor.Scalar(dev, 7),
		"[ true false]":               tensor.FromSlice(dev, []bool{true, false}),
		"[18446744073709551615]":      tensor.FromSlice(dev, []uint64{math.MaxUint64}),
		"[  1. -20.]":                 tensor.FromSlice(dev, []float32{1, -20}).To(tensor.BF16),
		"[0.5000    nan   -inf]":      tensor.FromSlice(dev, []float64{0.5, math.NaN(), math.Inf(-1)}),
		"[1.0000e-09 2.0000e+00]":     tensor.FromSlice(dev, []float64{1e-9, 2}),
		"[[0 3]\n [1 4]\n [2 5]]":     count(6).Reshape(2, 3).Transpose(0, 1),
		"[[[0 1]]\n\n [[2 3]]]":       count(4).Reshape(2, 1, 2),
		"[] (f32, shape [2 0])":       tensor.Empty(dev, tensor.F32, 2, 0),
		"(q8_0, shape [1 32])":        count(32).Reshape(1, 32).To(tensor.Q8_0),
		"<String: an operand is nil>": nil,

		"[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]": count(26),

		"[[   0    1    2 ...  997  998  999]\n [1000 1001 1002 ... 1997 1998 1999]] (i32, shape [2 1000])": count(2000).Reshape(2, -1),

		"[[   0]\n [   1]\n [   2]\n ...\n [ 998]\n [ 999]\n [1000]] (i32, shape [1001 1])": count(1001).Unsqueeze(1),
	} {
		if got := x.String(); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	if got := tensor.Scalar(dev, 1).Expand(1<<20, 1<<20).String(); strings.Count(got, "\n") != 6 {
		t.Errorf("a huge view gave\n%s", got)
	}
}
