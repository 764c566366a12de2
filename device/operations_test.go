package device_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/testing/optest"
	"github.com/wick/wick/tensor"
)

type T = tensor.Tensor

// Package optest runs the suite at the best level.
func TestOperationSuiteAtEveryLowerLevel(t *testing.T) {
	cpu := device.CPU()
	for _, level := range simd.Available[:len(simd.Available)-1] {
		simd.With(level, func() { t.Run(level.String(), func(t *testing.T) { optest.Run(t, cpu) }) })
	}
}

// operations take two tensors of one shape, and one of its dimensions.
var operations = map[string]func(a, b *T, dim int) *T{
	"Add":        func(a, b *T, _ int) *T { return a.Add(b) },
	"Broadcast":  func(a, b *T, dim int) *T { return a.Mul(b.Narrow(dim, 0, 1)) },
	"Less":       func(a, b *T, _ int) *T { return a.Less(b) },
	"Remainder":  func(a, _ *T, _ int) *T { return a.RemainderScalar(3) },
	"AddInPlace": func(a, b *T, _ int) *T { a.AddInPlace(b); return a },
	"GELU":       func(a, _ *T, _ int) *T { return a.Activate(tensor.GELU) },
	"Sin":        func(a, _ *T, _ int) *T { return a.Sin() },
	"To":         func(a, _ *T, _ int) *T { return a.To(tensor.F16) },
	"Sum":        func(a, _ *T, dim int) *T { return a.Sum(dim) },
	"SumAll":     func(a, _ *T, _ int) *T { return a.Sum() },
	"ArgMin":     func(a, _ *T, dim int) *T { return a.ArgMin(dim) },
	"CumSum":     func(a, _ *T, dim int) *T { return a.CumSum(dim) },
	"CumMax":     func(a, _ *T, dim int) *T { _, indices := a.CumMax(dim); return indices },
	"Softmax":    func(a, _ *T, dim int) *T { return a.Softmax(dim) },
	"RMSNorm":    func(a, _ *T, _ int) *T { return tensor.RMSNorm(a, nil, 1e-6) },
	"GroupNorm":  func(a, _ *T, _ int) *T { return tensor.GroupNorm(a.Unsqueeze(0), a.Dim(0), nil, nil, 1e-6) },
}

// randomShape has up to four dimensions, and enough elements for several threads.
func randomShape(r *rand.Rand) []int {
	shape, count := make([]int, 1+r.IntN(4)), 1
	for i := range shape[1:] {
		shape[i+1] = 1 + r.IntN([]int{3, 12, 40}[r.IntN(3)])
		count *= shape[i+1]
	}
	shape[0] = 1 + (20000+r.IntN(30000))/count
	r.Shuffle(len(shape), func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	return shape
}

// randomView returns a view whose dimensions lie in memory in any order, some backwards, with gaps or with a margin.
// It also returns the place of each element in its storage, worked out without the help of package tensor.
func randomView(r *rand.Rand, fill func(n int) *T, shape []int) (view *T, places []int) {
	order, steps, margins := r.Perm(len(shape)), make([]int, len(shape)), make([]int, len(shape))
	stored, strides, count := make([]int, len(shape)), make([]int, len(shape)), 1
	for at := range slices.Backward(stored) {
		dim := slices.Index(order, at)
		steps[dim], margins[dim] = []int{1, 1, 1, 1, -1, 2}[r.IntN(6)], r.IntN(3)/2
		stored[at], strides[dim] = margins[dim]+shape[dim]*max(steps[dim], 1), count
		count *= stored[at]
	}
	view, places = fill(count).Reshape(stored...).Permute(order...), []int{0}
	for dim, size := range shape {
		view = view.Slice(dim, margins[dim], view.Dim(dim), steps[dim])
		first := margins[dim] + (size-1)*max(-steps[dim], 0)
		var longer []int
		for _, place := range places {
			for i := range size {
				longer = append(longer, place+(first+i*steps[dim])*strides[dim])
			}
		}
		places = longer
	}
	return view, places
}

func TestCopiesOfViews(t *testing.T) {
	r, cpu := rand.New(rand.NewPCG(1, 1)), device.CPU(device.Threads(3))
	for trial := range 60 {
		d := []tensor.DType{tensor.U8, tensor.U16, tensor.F32, tensor.I64}[trial%4]
		view, want := randomView(r, func(n int) *T { return tensor.Arange(cpu, d, 0, n, 1) }, randomShape(r))
		for i := range want {
			want[i] &= 1<<min(8*d.Bytes(1), 62) - 1
		}
		target, _ := randomView(r, func(n int) *T { return tensor.Zeros(cpu, d, n) }, view.Shape())
		target.CopyFrom(view)
		for name, got := range map[string]*T{"Contiguous": view.Contiguous(), "To": view.To(tensor.I32), "CopyFrom": target} {
			if !slices.Equal(tensor.ToSlice[int](got), want) {
				t.Fatalf("trial %d: %s of %v%v gives the wrong elements", trial, name, d, view.Shape())
			}
		}
	}
}

func TestNeitherStridesNorThreadsChangeResults(t *testing.T) {
	r, one := rand.New(rand.NewPCG(2, 2)), device.CPU(device.Threads(1))
	for trial := range 18 {
		d := []tensor.DType{tensor.F32, tensor.BF16, tensor.F32, tensor.F64, tensor.F32, tensor.I16}[trial%6]
		shape, many := randomShape(r), device.CPU(device.Threads(2+trial%4))
		fill := func(n int) *T { return tensor.Uniform(many, tensor.F32, r, -9, 9, n).To(d) }
		a, _ := randomView(r, fill, shape)
		b, _ := randomView(r, fill, shape)
		dim := r.IntN(len(shape))
		for name, f := range operations {
			want := f(tensor.FromBytes(one, d, a.Bytes(), shape...), tensor.FromBytes(one, d, b.Bytes(), shape...), dim)
			requireSameBits(t, fmt.Sprintf("trial %d: %s of %v%v along %d", trial, name, d, shape, dim), f(a, b, dim), want)
		}
	}
}

func TestThreadsNeverChangeProducts(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for trial := range 24 {
		d := []tensor.DType{tensor.F32, tensor.F32, tensor.F64, tensor.I32}[trial%4]
		batch, m, k, n := 1+r.IntN(2), 1+r.IntN(1<<r.IntN(8)), 16*(1+r.IntN(20))+r.IntN(2), 1+r.IntN(200)
		multiply := func(threads int) *T {
			cpu, r := device.CPU(device.Threads(threads)), rand.New(rand.NewPCG(uint64(trial), 0))
			fill := func(n int) *T { return tensor.Uniform(cpu, tensor.F32, r, -9, 9, n).To(d) }
			a, _ := randomView(r, fill, []int{batch, m, k})
			b, _ := randomView(r, fill, []int{batch, k, n})
			return a.MatMul(b)
		}
		requireSameBits(t, fmt.Sprintf("trial %d: %v %d×%d×%d", trial, d, m, k, n), multiply(5), multiply(1))
	}
}

func requireSameBits(t *testing.T, what string, got, want *T) {
	t.Helper()
	if !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Fatalf("%s is\n%v\nnot\n%v", what, got, want)
	}
}
