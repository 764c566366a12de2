package loader_test

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/tensor"
)

func TestTensorsSurviveAFile(t *testing.T) {
	dev, path := device.CPU(), filepath.Join(t.TempDir(), "t.safetensors")
	matrix := tensor.FromSlice(dev, []float32{0, 1, 2, 3, 4, 5}, 2, 3)
	saved := map[string]*tensor.Tensor{
		"scalar": tensor.Full(dev, tensor.F64, 2.5), "empty": tensor.Zeros(dev, tensor.I32, 0, 4), "view": matrix.Transpose(0, 1),
	}
	for d := tensor.Bool; d <= tensor.F64; d++ {
		saved[d.String()] = matrix.Narrow(0, 0, 1).To(d)
	}
	must(0, loader.SaveTensors(path, saved))
	loaded := must(loader.LoadTensors(path, dev))
	for name, want := range saved {
		got := loaded[name]
		if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) || !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestAFailedSaveLosesNothing(t *testing.T) {
	dev, dir := device.CPU(), files{"out": "old"}.folder(t)
	path := filepath.Join(dir, "out")
	var ended *tensor.Tensor
	tensor.Within(dev, func(scope tensor.Place) { ended = tensor.Ones(scope, tensor.F32, 2) })
	for cause, bad := range map[string]*tensor.Tensor{
		"nil": nil, "scope": ended, "q8_0": tensor.FromBytes(dev, tensor.Q8_0, make([]byte, 34), 1, 32),
	} {
		requireError(t, loader.SaveTensors(path, map[string]*tensor.Tensor{"x": bad}), cause)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := open(t, tinyLlama).SaveGGUF(ctx, path, loader.GGUFOptions{Progress: func(_, _ int64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v", err)
	}
	if left := readFolder(dir); len(left) != 1 || left["out"] != "old" {
		t.Errorf("the folder holds %d files, and out has %d bytes", len(left), len(left["out"]))
	}
}
