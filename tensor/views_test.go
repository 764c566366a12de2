package tensor_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

// anyView picks a view of x, as a function that also suits any other tensor of x's shape.
func anyView(r *rand.Rand, x *tensor.Tensor) func(*tensor.Tensor) *tensor.Tensor {
	dim, order := r.IntN(x.Rank()), r.Perm(x.Rank())
	size, step := x.Dim(dim), []int{1, 2, -1, -2}[r.IntN(4)]
	start := r.IntN(size) / 3
	var factors []int
	for left := x.Len(); left > 1 || len(factors) == 0; left /= factors[len(factors)-1] {
		n := 1 + r.IntN(left)
		for left%n != 0 {
			n--
		}
		factors = append(factors, n)
	}
	return []func(*tensor.Tensor) *tensor.Tensor{
		func(x *tensor.Tensor) *tensor.Tensor { return x.Permute(order...) },
		func(x *tensor.Tensor) *tensor.Tensor { return x.Slice(dim, start, size, step) },
		func(x *tensor.Tensor) *tensor.Tensor { return x.Unfold(dim, min(size, 2), 1+start) },
		func(x *tensor.Tensor) *tensor.Tensor {
			return x.Unsqueeze(dim).Expand(slices.Insert(x.Shape(), dim, 2)...)
		},
		func(x *tensor.Tensor) *tensor.Tensor { return x.Unsqueeze(0).Select(dim+1, start) },
		func(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(factors...) },
		func(x *tensor.Tensor) *tensor.Tensor { return x.Flatten(dim, -1) },
		func(x *tensor.Tensor) *tensor.Tensor { return x.Roll(step, dim).Tril(0) },
	}[r.IntN(7+min(x.Rank()-1, 1))]
}

func TestChainsOfViewsEqualChainsOfCopies(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for trial := range 1000 {
		view := tensor.Arange(device.CPU(), tensor.I32, 0, 144, 1).Reshape(4, 6, 6)
		copied := view
		for range 6 {
			next := anyView(r, view)
			view, copied = next(view), next(copied.Clone())
			if !slices.Equal(view.Shape(), copied.Shape()) || !slices.Equal(view.Bytes(), copied.Bytes()) {
				t.Fatalf("trial %d: the view is\n%v\nand the copy\n%v", trial, view, copied)
			}
		}
	}
}

func TestReshapeCopiesOnlyWhenItMust(t *testing.T) {
	x := tensor.Zeros(device.CPU(), tensor.F32, 4, 6, 6)
	for i, c := range []struct {
		reshaped *tensor.Tensor
		shares   bool // as PyTorch's view decides
	}{
		{x.Narrow(2, 0, 4).Reshape(24, 2, 2), true},
		{x.Narrow(2, 0, 4).Reshape(4, 24), false},
		{x.Permute(2, 0, 1).Reshape(2, 3, 8, 1, 3), true},
		{x.Permute(2, 0, 1).Reshape(24, 6), false},
		{x.Slice(2, 0, 6, 2).Reshape(-1), true},
		{x.Select(0, 1).Expand(2, 2, 6, 6).Reshape(4, 36), true},
	} {
		x.CopyFrom(tensor.Scalar(x, i+1))
		if shares := tensor.ToSlice[int](c.reshaped)[0] == i+1; shares != c.shares {
			t.Errorf("case %d: sharing is %v", i, shares)
		}
	}
}

// These are large enough for several threads, and too large to record.
func TestLargeIndexingEqualsPlainLoops(t *testing.T) {
	const rows, cols = 300, 700
	dev, r := device.CPU(device.Threads(3)), rand.New(rand.NewPCG(5, 5))
	values, picks := make([]float32, rows*cols), make([]int, rows*cols)
	for i := range values {
		values[i], picks[i] = float32(r.IntN(400))/7-20, r.IntN(rows)
	}
	x, index := tensor.FromSlice(dev, values, rows, cols), tensor.FromSlice(dev, picks, rows, cols)
	require := func(what string, got *tensor.Tensor, start []float32, visit func(want []float32, i, row, col int)) {
		want := make([]float32, len(values))
		copy(want, start)
		for i := range want {
			visit(want, i, i/cols, i%cols)
		}
		if !slices.Equal(tensor.ToSlice[float32](got), want) {
			t.Errorf("%s differs", what)
		}
	}
	column := index.Select(1, 0)
	require("Gather down", x.Gather(0, index), nil, func(w []float32, i, _, col int) { w[i] = values[picks[i]*cols+col] })
	require("Gather across", x.Gather(1, index), nil, func(w []float32, i, row, _ int) { w[i] = values[row*cols+picks[i]] })
	require("IndexSelect", x.IndexSelect(0, column), nil, func(w []float32, i, row, col int) { w[i] = values[picks[row*cols]*cols+col] })
	require("Scatter", x.Scatter(0, index, x), values, func(w []float32, i, _, col int) { w[picks[i]*cols+col] = values[i] })
	require("ScatterAdd", x.ScatterAdd(1, index, x), values, func(w []float32, i, row, _ int) { w[row*cols+picks[i]] += values[i] })
	require("ScatterAdd flat", x.Reshape(-1).ScatterAdd(0, index.Reshape(-1), x.Reshape(-1)), values, func(w []float32, i, _, _ int) { w[picks[i]] += values[i] })
	require("IndexAdd", x.IndexAdd(0, column, x), values, func(w []float32, i, row, col int) { w[picks[row*cols]*cols+col] += values[i] })
	require("Triu", x.Triu(5), values, func(w []float32, i, row, col int) {
		if col-row < 5 {
			w[i] = 0
		}
	})

	sorted := tensor.ToSlice[int](x.ArgSort(1, tensor.Descending))
	_, top := x.TopK(20, 1, tensor.Descending)
	for row := range rows {
		want := tensor.ToSlice[int](tensor.Arange(dev, tensor.I64, 0, cols, 1))
		slices.SortStableFunc(want, func(a, b int) int { return cmp.Compare(values[row*cols+b], values[row*cols+a]) })
		if !slices.Equal(sorted[row*cols:][:cols], want) || !slices.Equal(tensor.ToSlice[int](top.Select(0, row)), want[:20]) {
			t.Fatalf("row %d is sorted wrongly", row)
		}
	}
}

// Whatever the integers, an operation either fails with an *Error or gives a tensor that can be read.
func TestExtremeArgumentsNeverReadWildly(t *testing.T) {
	dev := device.CPU()
	x, kernel := tensor.Ones(dev, tensor.F32, 2, 4), tensor.Ones(dev, tensor.F32, 2, 2, 3)
	extremes := []int{math.MinInt, math.MinInt + 1, -1 << 62, -1, 0, 1, 2, 1 << 50, 1 << 62, math.MaxInt - 1, math.MaxInt}
	for name, f := range map[string]func(a, b int) *tensor.Tensor{
		"Zeros":            func(a, b int) *tensor.Tensor { return tensor.Zeros(dev, tensor.F64, a, b) },
		"Arange":           func(a, b int) *tensor.Tensor { return tensor.Arange(dev, tensor.I64, a, 1, b) },
		"Reshape":          func(a, b int) *tensor.Tensor { return x.Reshape(a, b, 8) },
		"Expand":           func(a, b int) *tensor.Tensor { return x.Expand(a, b, 2, 4) },
		"Transpose":        x.Transpose,
		"Flatten":          x.Flatten,
		"Select":           x.Select,
		"Roll":             x.Roll,
		"RepeatInterleave": x.RepeatInterleave,
		"Narrow":           func(a, b int) *tensor.Tensor { return x.Narrow(1, a, b) },
		"Slice":            func(a, b int) *tensor.Tensor { return x.Slice(0, a, 2, b) },
		"Unfold":           func(a, b int) *tensor.Tensor { return x.Unfold(0, a, b) },
		"Split":            func(a, b int) *tensor.Tensor { return tensor.Cat(b, x.Split(a, b)...) },
		"SplitSizes":       func(a, b int) *tensor.Tensor { return x.SplitSizes([]int{a, b, 6}, 1)[2] },
		"Chunk":            func(a, b int) *tensor.Tensor { return tensor.Cat(b, x.Chunk(a, b)...) },
		"Repeat":           func(a, b int) *tensor.Tensor { return x.Repeat(a, b) },
		"Pad":              func(a, b int) *tensor.Tensor { return x.Pad(1, a, b, 1) },
		"PadReflect":       func(a, b int) *tensor.Tensor { return x.PadReflect(1, a, b) },
		"Tril":             func(a, b int) *tensor.Tensor { return x.Tril(a).Triu(b) },
		"IndexSelect":      func(a, b int) *tensor.Tensor { return x.IndexSelect(a, tensor.Scalar(dev, b)) },
		"Scatter":          func(a, b int) *tensor.Tensor { return x.Scatter(a, tensor.Full(dev, tensor.I64, b, 1, 1), x) },
		"TopK":             func(a, b int) *tensor.Tensor { top, _ := x.TopK(a, b, tensor.Ascending); return top },
		"Conv1d": func(a, b int) *tensor.Tensor {
			return tensor.Conv1d(x, kernel, nil, tensor.ConvOptions{Dilation: a, Padding: b})
		},
		"ConvTranspose1d": func(a, b int) *tensor.Tensor {
			return tensor.ConvTranspose1d(x, kernel, nil, tensor.ConvOptions{Stride: a, PadLeft: b})
		},
	} {
		failures := 0
		for _, a := range extremes {
			for _, b := range extremes {
				var result *tensor.Tensor
				if tensor.Try(func() { result = f(a, b) }) != nil {
					failures++
				} else if values := tensor.ToSlice[float64](result); name != "Arange" && slices.ContainsFunc(values, func(v float64) bool { return v < 0 || v > 6 }) {
					t.Errorf("%s(%d, %d) gave %v", name, a, b, values)
				}
			}
		}
		if (failures == 0) != (name == "Tril") {
			t.Errorf("%s failed %d times", name, failures)
		}
	}
}

func TestMisusedViewsAndCopiesNameTheCause(t *testing.T) {
	dev := device.CPU()
	x := tensor.Ones(dev, tensor.F32, 2, 32)
	q := x.To(tensor.Q8_0)
	for want, misuse := range map[string]func(){
		"Reshape: cannot reshape [2 32] to [3 -1]":    func() { x.Reshape(3, -1) },
		"Cat: shapes [2 32] and [32 2] differ":        func() { tensor.Cat(0, x, x.Transpose(0, 1)) },
		"IndexSelect: index 2 is out of range":        func() { x.IndexSelect(0, tensor.Scalar(dev, 2)) },
		"IndexAdd: every index is out of range":       func() { x.Narrow(0, 0, 0).IndexAdd(0, tensor.Scalar(dev, 0), x.Narrow(0, 0, 1)) },
		"Transpose: a q8_0 tensor allows only":        func() { q.Transpose(0, 1) },
		"Narrow: a q8_0 tensor allows only":           func() { q.Narrow(1, 0, 32) },
		"Slice: a q8_0 tensor allows only":            func() { q.Slice(0, 0, 2, -1) },
		"To: a q4_k tensor is a matrix with rows":     func() { x.To(tensor.Q4_K) },
		"CopyFrom: the view of shape [2 2 32] is":     func() { x.Expand(2, 2, 32).CopyFrom(x) },
		"CopyFrom: the view of shape [2 31 2] is":     func() { x.Unfold(1, 2, 1).CopyFrom(tensor.Scalar(dev, 0)) },
		"read-only weight":                            func() { tensor.Borrow(dev, tensor.F32, x.Bytes(), nil, 2, 32).CopyFrom(x) },
		"Item: shape [2 32] is not one element":       func() { tensor.Item[int](x) },
		"Uniform: draws floats":                       func() { tensor.Uniform(dev, tensor.I32, rand.NewPCG(1, 1), 0, 1) },
		"Conv1d: input [2 32] does not match weight":  func() { tensor.Conv1d(x, x.Unsqueeze(1), nil, tensor.ConvOptions{}) },
		"Squeeze: dimensions [0 -2] of shape [2 32] ": func() { x.Squeeze(0, -2) },
	} {
		if err := tensor.Try(misuse); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
