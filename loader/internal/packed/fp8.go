package packed

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
	"github.com/wick/wick/loader/internal/array"
)

const scaleSuffix = "_scale_inv" // In spite of the name, it multiplies.

// applyScales converts FP8 weights to the model's type, as transformers does where it has no FP8 kernels.
func applyScales(arrays array.Set, c Config) error {
	types := map[string]dtype.DType{"float32": dtype.F32, "float16": dtype.F16}
	d, stated := types[cmp.Or(c.DType, c.OlderDType)]
	if !stated {
		d = dtype.BF16
	}
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		if strings.HasSuffix(name, "activation_scale") { // Activations are not rounded to FP8.
			delete(arrays, name)
		}
		weight, isScale := strings.CutSuffix(name, scaleSuffix)
		if !isScale {
			continue
		}
		scaled, err := scale(arrays[weight], arrays[name], c.Quantization.Block, d)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		arrays[weight] = scaled
		delete(arrays, name)
	}
	return checkScaled(arrays)
}

// checkScaled finds FP8 values that had no scales.
func checkScaled(arrays array.Set) error {
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		if arrays[name].Unscaled {
			return fmt.Errorf("%s is in FP8, and %s is missing", name, name+scaleSuffix)
		}
	}
	return nil
}

// scale multiplies each block of a matrix, or of each matrix of a stack, by its scale.
func scale(weight, scales array.Array, block []int, d dtype.DType) (array.Array, error) {
	rank := len(weight.Shape)
	if rank < 2 || !weight.DType.IsFloat() || weight.Bytes() == 0 {
		return weight, fmt.Errorf("it scales no FP8 matrix; packed 4-bit weights are not supported")
	}
	factors, err := readScales(scales)
	if err != nil {
		return weight, err
	}
	rows, cols := weight.Shape[rank-2], weight.Shape[rank-1]
	matrices := weight.Bytes() / weight.DType.Bytes(rows*cols)
	down, across := 1, 1 // blocks
	if n := len(scales.Shape); n >= 2 {
		down, across = scales.Shape[n-2], scales.Shape[n-1]
	}
	if len(block) != 2 || min(block[0], block[1]) < 1 ||
		round.DivUp(rows, block[0]) != down || round.DivUp(cols, block[1]) != across {
		block = []int{rows / down, cols / across}
	}
	count := scales.Bytes() / scales.DType.Bytes(1)
	if block[0]*down < rows || block[1]*across < cols || count != 1 && count != matrices*down*across {
		return weight, fmt.Errorf("shape %v is no grid of blocks over a weight of shape %v", scales.Shape, weight.Shape)
	}
	scaled := weight.Edit(d, func(row int, values []float32) {
		for line := range slices.Chunk(values, cols) {
			at := (row/rows*down + row%rows/block[0]) * across % count
			for part := range slices.Chunk(line, block[1]) {
				factor := factors[at]
				for i := range part {
					part[i] *= factor
				}
				at++
			}
			row++
		}
	})
	scaled.Unscaled = false
	return scaled, nil
}

// readScales takes bytes for powers of two.
func readScales(scales array.Array) ([]float32, error) {
	switch {
	case scales.IsReal():
		return scales.Floats()
	case scales.DType != dtype.U8 || scales.Bytes() == 0:
		return nil, fmt.Errorf("%v of shape %v holds no scales", scales.DType, scales.Shape)
	}
	exponents := make([]byte, scales.Bytes())
	err := scales.Fill(exponents)
	factors := make([]float32, len(exponents))
	for i, e := range exponents {
		factors[i] = float32(math.Ldexp(1, int(e)-127))
	}
	return factors, err
}
