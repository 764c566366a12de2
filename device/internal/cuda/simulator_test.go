//go:build !gorgonia

package cuda_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/tensor"
)

func normOfOnes(dev *device.Device) *tensor.Tensor {
	return tensor.RMSNorm(tensor.Ones(dev, tensor.F32, 2, 500), nil, 0)
}

func productOfOnes(dev *device.Device) *tensor.Tensor {
	return tensor.Linear(tensor.Full(dev, tensor.F32, 1.0/64, 8, 64), tensor.Ones(dev, tensor.BF16, 8, 64), nil)
}

// Each case plants one bug in a real kernel. With sound kernels its result is all ones.
func TestSimulatedBugsAreCaught(t *testing.T) {
	for _, c := range []struct {
		name, file, from, to string
		run                  func(*device.Device) *tensor.Tensor
		fault                string // or none, if the result should be poisoned
	}{
		{"missing barrier", "norm.cu", `#include "threads.cuh"`, "#define __syncthreads()\n" + `#include "threads.cuh"`, normOfOnes, ""},
		{"missing wait", "gemm.cuh", "wait_copies<Stages - 2>();", "", productOfOnes, ""},
		{"read out of bounds", "norm.cu", "f(x[i])", "f(x[i + 1])", normOfOnes, "ILLEGAL_ADDRESS"},
		{"read of unwritten memory", "norm.cu", "(x[i] - shift)", "(dst[i] - shift)", normOfOnes, ""},
		{"misaligned read", "norm.cu", "f(x[i])", "f(((const float2*)(x + i))->x)", normOfOnes, "MISALIGNED_ADDRESS"},
		{"divergent barrier", "norm.cu", "return across_block", "return threadIdx.x < 32 ? 0 : across_block", normOfOnes, "ILLEGAL_INSTRUCTION"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := tensor.ToSlice[float64](c.run(cudasim.Open(t))); slices.Min(got) != 1 || slices.Max(got) != 1 {
				t.Fatalf("the sound kernel gives %v", got)
			}
			cudasim.InstallBroken(t, c.file, c.from, c.to)
			dev, err := device.CUDA(0)
			if err != nil {
				t.Fatal(err)
			}
			defer dev.Close()
			var got []float64
			err = tensor.Try(func() { got = tensor.ToSlice[float64](c.run(dev)) })
			if c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
				t.Errorf("got the error %v, want %s", err, c.fault)
			}
			if lost := errors.Is(dev.Err(), device.ErrLost); lost != (c.fault != "") || errors.Is(err, device.ErrLost) != lost {
				t.Errorf("after the error %v, the device's is %v", err, dev.Err())
			}
			if c.fault == "" && !slices.ContainsFunc(got, math.IsNaN) {
				t.Errorf("got %v and the error %v, want NaN", got, err)
			}
		})
	}
}
