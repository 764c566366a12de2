package loader_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// rareModel returns a GGUF file whose embedding is the recorded blocks of a type, under the given shape.
func rareModel(t *testing.T, name string, code uint32, rows, width int, arrays array.Set) string {
	blocks, err := os.ReadFile("../internal/quant/testdata/" + name + ".random")
	if err != nil {
		t.Fatal(err)
	}
	const embedding = "token_embd.weight"
	arrays[embedding] = array.Array{DType: dtype.F16, Shape: []int{1, len(blocks) / 2}, Data: blocks}
	var file bytes.Buffer
	metadata := gguf.Metadata{"general.architecture": "qwen2", "qwen2.attention.layer_norm_rms_epsilon": float32(1e-6)}
	for _, key := range []string{"embedding_length", "block_count", "context_length", "feed_forward_length", "attention.head_count"} {
		metadata["qwen2."+key] = uint32(256)
	}
	if err := gguf.Write(&file, metadata, arrays); err != nil {
		t.Fatal(err)
	}
	_, described, _ := bytes.Cut(file.Bytes(), []byte(embedding))
	binary.LittleEndian.PutUint64(described[4:], uint64(width))
	binary.LittleEndian.PutUint64(described[12:], uint64(rows))
	binary.LittleEndian.PutUint32(described[20:], code)
	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := os.WriteFile(path, file.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func rareEmbedding(t *testing.T, path string) (*tensor.Tensor, error) {
	checkpoint, err := loader.Open(t.Context(), path)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { checkpoint.Close() })
	weights, err := checkpoint.Weights(t.Context())
	if err != nil {
		return nil, err
	}
	return nn.Load(weights, device.CPU(), func(p nn.Params) *tensor.Tensor {
		return nn.LoadEmbedding(p.Sub("model.embed_tokens"), 2, 256).Forward(tensor.FromSlice(device.CPU(), []int{0, 1}))
	})
}

func TestRareTypesLoadFromGGUF(t *testing.T) {
	const eightBits = 1.0 / 230 // of the largest value: half a step, and the rounding of the scale
	for _, c := range []struct {
		name             string
		code             uint32
		scale, tolerance float32
	}{{"iq3_xxs", 18, 1, 0}, {"tq1_0", 34, 1, 0}, {"q2_0", 42, 1, 0}, {"nvfp4", 40, 0.25, eightBits}, {"f8_e4m3", 43, 1, eightBits}} {
		t.Run(c.name, func(t *testing.T) {
			arrays := array.Set{}
			if c.scale != 1 {
				arrays["token_embd.scale"] = array.Vector([]float32{c.scale})
			}
			embedding, err := rareEmbedding(t, rareModel(t, c.name, c.code, 2, 256, arrays))
			if err != nil {
				t.Fatal(err)
			}
			decoded, _ := os.ReadFile("../internal/quant/testdata/" + c.name + ".random.f32")
			want := raw.As[float32](decoded)
			limit := float64(c.tolerance * max(slices.Max(want), -slices.Min(want)))
			for i, got := range tensor.ToSlice[float32](embedding) {
				if near := math.Abs(float64(got/c.scale-want[i])) <= limit; !near {
					t.Fatalf("element %d is %v, want %v", i, got, want[i]*c.scale)
				}
			}
		})
	}
}

func TestRareTypesNeedWholeBlocks(t *testing.T) {
	_, err := rareEmbedding(t, rareModel(t, "q1_0", 41, 8, 64, array.Set{}))
	if err == nil || !strings.Contains(err.Error(), "Q1_0 tensor") {
		t.Errorf("got the error %v", err)
	}
}
