package loader_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/loader"
)

// BenchmarkLoadQuantized times a whole load, from the page cache to the CPU's layout, in bytes of the bf16 file.
func BenchmarkLoadQuantized(b *testing.B) {
	const layers, rows, width = 4, 4096, 2048
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, rows*width)
	for i := range values {
		values[i] = float32(random.NormFloat64()) / 50
	}
	matrix := make([]byte, 2*len(values))
	quant.Quantize(dtype.BF16, matrix, values)
	var entries []string
	for i := range layers {
		entries = append(entries, fmt.Sprintf(
			`"model.layers.%d.mlp.%s_proj.weight":{"dtype":"BF16","shape":[%d,%d],"data_offsets":[%d,%d]}`,
			i/2, []string{"up", "down"}[i%2], rows, width, i*len(matrix), (i+1)*len(matrix)))
	}
	path := filepath.Join(b.TempDir(), "model.safetensors")
	header := fmt.Sprintf("%-1016s", "{"+strings.Join(entries, ",")+"}")
	file := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header),
		bytes.Repeat(matrix, layers))
	if err := os.WriteFile(path, file, 0o600); err != nil {
		b.Fatal(err)
	}

	cpu := device.CPU()
	for _, mix := range []string{"f16", "q8_0", "q4_0", "q5_1", "q4_k_m", "q6_k"} {
		b.Run(mix, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			b.ReportAllocs()
			for b.Loop() {
				checkpoint := must(loader.Open(b.Context(), path, loader.Quantize(mix)))
				weights := must(checkpoint.Weights(b.Context()))
				for _, name := range weights.Names() {
					must(weights.Tensor(name, cpu))
				}
				checkpoint.Close()
			}
		})
	}
}
