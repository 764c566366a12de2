package loader_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/tensor"
)

func ExampleOpen() {
	ctx := context.Background()
	checkpoint, err := loader.Open(ctx, "../weights/tiny-llama-wide", loader.Quantize("q4_k_m"))
	if err != nil {
		log.Fatal(err)
	}
	defer checkpoint.Close()

	weights, err := checkpoint.Weights(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, info := range weights.Describe()[:4] {
		fmt.Println(info.Name, info.DType, info.Shape)
	}
	// Output:
	// model.embed_tokens.weight q6_k [320 256]
	// model.layers.0.input_layernorm.weight bf16 [256]
	// model.layers.0.mlp.down_proj.weight q6_k [256 256]
	// model.layers.0.mlp.gate_proj.weight q4_k [256 256]
}

func ExampleSaveTensors() {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	cpu, path := device.CPU(), filepath.Join(dir, "tensors.safetensors")
	if err := loader.SaveTensors(path, map[string]*tensor.Tensor{"x": tensor.FromSlice(cpu, []int32{1, 2, 3})}); err != nil {
		log.Fatal(err)
	}
	tensors, err := loader.LoadTensors(path, cpu)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.ToSlice[int32](tensors["x"]))
	// Output: [1 2 3]
}
