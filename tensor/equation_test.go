package tensor_test

import (
	"math"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func FuzzEquation(f *testing.F) {
	seeds := []string{"ij,jk", "ii,jj->", "...i, i... -> ...", "aB,Ba->B", "ij,jk->ii", "i..,é", ",->->"}
	for _, equation := range seeds {
		f.Add(equation)
	}
	x := tensor.Ones(device.CPU(), tensor.F32, 2, 2)
	f.Fuzz(func(t *testing.T, equation string) {
		var values []float64
		if err := tensor.Try(func() { values = tensor.ToSlice[float64](tensor.Einsum(equation, x, x)) }); err != nil {
			if !strings.Contains(err.Error(), "Einsum") {
				t.Errorf("%q: %v", equation, err)
			}
			return
		}
		for _, value := range values { // Each dimension that is summed doubles a product of ones.
			if fraction, _ := math.Frexp(value); fraction != 0.5 || value != values[0] {
				t.Fatalf("%q: got %v", equation, values)
			}
		}
	})
}
