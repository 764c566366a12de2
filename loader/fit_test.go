package loader

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/hostmemory"
	"github.com/wick/wick/tensor"
)

const (
	wideModel  = "../weights/tiny-llama-wide"
	wideMatrix = "model.layers.0.mlp.up_proj.weight"
)

func loadMatrix(t *testing.T, name string, opts ...Option) (*Checkpoint, *tensor.Tensor, error) {
	t.Helper()
	c, err := Open(t.Context(), name, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	weights, err := c.Weights(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	matrix, err := weights.Tensor(wideMatrix, device.CPU())
	return c, matrix, err
}

func quantizedFile(t *testing.T) string {
	t.Helper()
	c, _, _ := loadMatrix(t, wideModel, Quantize("q8_0"))
	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := c.SaveGGUF(t.Context(), path, GGUFOptions{}); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyWeightsThatCannotStayInTheirFileMustFit(t *testing.T) {
	file := quantizedFile(t)
	measureMemory = func() hostmemory.Memory { return hostmemory.Memory{Most: 300_000} }
	defer func() { measureMemory = hostmemory.Measure }()
	for name, opts := range map[string][]Option{wideModel: nil, file: {InPlace()}} {
		if _, _, err := loadMatrix(t, name, opts...); err != nil {
			t.Error(err)
		}
	}
	for name, opts := range map[string][]Option{wideModel: {Quantize("q8_0"), InPlace()}, file: nil} {
		_, _, err := loadMatrix(t, name, opts...)
		if err == nil || !strings.Contains(err.Error(), "MB of memory, and 0.3 MB are available") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyWeightsLeftInPlaceEndWithTheirCheckpoint(t *testing.T) {
	file := quantizedFile(t)
	first, copied, _ := loadMatrix(t, file)
	second, inPlace, _ := loadMatrix(t, file, InPlace())
	want := tensor.ToSlice[float32](inPlace)
	if err := errors.Join(first.Close(), second.Close()); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(tensor.ToSlice[float32](copied), want) {
		t.Error("the two differ")
	}
	if err := tensor.Try(func() { tensor.ToSlice[float32](inPlace) }); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
