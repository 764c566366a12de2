//go:build amd64 || arm64

package gemm

import "github.com/wick/wick/internal/dtype"

// narrow is for AVX2 and for NEON, whose kernels have the same shapes and names.
var narrow = kernels{
	tileWidth:        PanelWidth,
	blockWidth:       6 * PanelWidth,
	prefetchDistance: 512, // Any further, and four streams ask for more lines than a core can have in flight.
	tiles: [types]*tileSet{
		dtype.F32: {
			{{64, tileF32_1x64}, {16, tileF32_1x16}},
			{{32, tileF32_2x32}, {16, tileF32_2x16}},
			{{32, tileF32_3x32}, {16, tileF32_3x16}},
			{{16, tileF32_4x16}},
			{{16, tileF32_5x16}},
			{{16, tileF32_6x16}},
		},
		dtype.F16: {
			{{64, tileF16_1x64}, {16, tileF16_1x16}},
			{{32, tileF16_2x32}, {16, tileF16_2x16}},
			{{32, tileF16_3x32}, {16, tileF16_3x16}},
			{{16, tileF16_4x16}},
			{{16, tileF16_5x16}},
			{{16, tileF16_6x16}},
		},
		dtype.I8: {
			{{64, tileI8_1x64}, {16, tileI8_1x16}},
			{{32, tileI8_2x32}, {16, tileI8_2x16}},
			{{32, tileI8_3x32}, {16, tileI8_3x16}},
			{{16, tileI8_4x16}},
			{{16, tileI8_5x16}},
			{{16, tileI8_6x16}},
		},
	},
	dots: [types][]dotKernel{
		dtype.F32:  {dotF32_1, dotF32_2, dotF32_3},
		dtype.F16:  {dotF16_1, dotF16_2, dotF16_3},
		dtype.BF16: {dotBF16_1, dotBF16_2, dotBF16_3},
	},
	transposes: [types]transposeKernel{dtype.F32: transposeF32, dtype.F16: transposeF16, dtype.BF16: transposeBF16},
}
