package tensor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func TestMisusedArithmeticNamesTheCause(t *testing.T) {
	cpu := device.CPU()
	x, ints := tensor.Ones(cpu, tensor.F32, 2, 3), tensor.Ones(cpu, tensor.I32, 40000)
	weight := tensor.Borrow(cpu, tensor.F32, x.Bytes(), nil, 2, 3)
	blocks := tensor.FromBytes(cpu, tensor.Q8_0, make([]byte, 34), 1, 32)
	huge := x.Narrow(0, 0, 1).Narrow(1, 0, 1).Expand(1<<30, 1)
	for want, misuse := range map[string]func(){
		"Add: shapes [2 3] and [3 2] do not broadcast":      func() { x.Add(x.Transpose(0, 1)) },
		"Mul: an operand is nil":                            func() { x.Mul(nil) },
		"Sub: shape [1073741824 1073741824] has too many":   func() { huge.Sub(huge.Transpose(0, 1)) },
		"Exp: a q8_0 tensor allows only":                    func() { blocks.Exp() },
		"FloorDiv: integer division by zero":                func() { ints.FloorDivScalar(0) },
		"And: needs integers or bool, not f32":              func() { x.And(x) },
		"Activate: 99 is not an activation":                 func() { x.Activate(99) },
		"Sum: dimension 2 is out of range for shape [2 3]":  func() { x.Sum(2, tensor.KeepDim) },
		"Max: shape [2 0] has no elements":                  func() { x.Narrow(1, 0, 0).Max(1) },
		"MatMul: cannot multiply [2 3] by [2 3]":            func() { x.MatMul(x) },
		"RMSNorm: input [2 3] does not match":               func() { tensor.RMSNorm(x, x, 0) },
		"GroupNorm: the channels of shape [2 3] do not":     func() { tensor.GroupNorm(x, 0, nil, nil, 0) },
		"Attention: shape [2 3] does not broadcast":         func() { tensor.Attention(x, x, x, tensor.AttentionOptions{Mask: x}) },
		"AddInPlace: the tensor of shape [3] is a read-":    func() { weight.Select(0, 1).AddInPlace(x.Select(0, 0)) },
		"ScaleAddInPlace: the view of shape [4 2 3] is":     func() { x.Expand(4, 2, 3).ScaleAddInPlace(2, 0) },
		"ActivateInPlace: the view of shape [2 2 2] is":     func() { x.Unfold(1, 2, 1).ActivateInPlace(tensor.ReLU) },
		"DivInPlace: a result of type f32 cannot be stored": func() { ints.DivInPlace(ints) },
	} {
		if err := tensor.Try(misuse); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s...", err, want)
		}
	}
	if !slices.Equal(x.Bytes(), weight.Bytes()) || tensor.Item[int](x.Sum()) != 6 {
		t.Errorf("a refused operation changed its operand to %v", x)
	}
}

func TestOnlyViewsThatRepeatAnElementRefuseWrites(t *testing.T) {
	cpu := device.CPU()
	for size := 1; size < 8; size++ {
		for step := 1; step < 6; step++ {
			for skip := 1; skip < 4; skip++ {
				view := tensor.Arange(cpu, tensor.F32, 0, 17, 1).Unfold(0, size, step).Slice(1, 0, size, -skip)
				repeats := len(slices.Compact(slices.Sorted(slices.Values(tensor.ToSlice[int](view))))) < view.Len()
				if err := tensor.Try(func() { view.ScaleAddInPlace(1, 1) }); (err != nil) != repeats {
					t.Errorf("every %d of windows of %d, %d apart: repeats is %v, but the error is %v", skip, size, step, repeats, err)
				}
			}
		}
	}
}

// PyTorch refuses these, so the operation suite cannot hold them.
func TestMixedTypesInProducts(t *testing.T) {
	cpu := device.CPU()
	got := tensor.FromSlice(cpu, []int{1, 2}).MatMul(tensor.FromSlice(cpu, []float32{0.5, 4}).To(tensor.F16))
	if got.DType() != tensor.F16 || tensor.Item[float64](got) != 8.5 {
		t.Errorf("got %v", got)
	}
}
