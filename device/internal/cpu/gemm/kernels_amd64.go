package gemm

import (
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/dtype"
)

// fewPrefetches is read by the AVX2 kernels.
var fewPrefetches = simd.FewPrefetches //nolint:unused

func init() {
	if simd.FewPrefetches {
		avx512.prefetchDistance = 256
	}
	sets[simd.AVX2], sets[simd.AVX512], sets[simd.BF16] = &narrow, &avx512, withPairs(avx512)
}

var avx512 = kernels{
	tileWidth:        4 * PanelWidth,
	blockWidth:       12 * PanelWidth,
	prefetchDistance: 1024,
	tiles: [types]*tileSet{
		dtype.F32: {
			{{64, tileF32_1x64AVX512}, {32, tileF32_1x32AVX512}, {16, tileF32_1x16AVX512}},
			{{64, tileF32_2x64AVX512}, {32, tileF32_2x32AVX512}, {16, tileF32_2x16AVX512}},
			{{64, tileF32_3x64AVX512}, {32, tileF32_3x32AVX512}, {16, tileF32_3x16AVX512}},
			{{64, tileF32_4x64AVX512}, {32, tileF32_4x32AVX512}, {16, tileF32_4x16AVX512}},
			{{64, tileF32_5x64AVX512}, {32, tileF32_5x32AVX512}, {16, tileF32_5x16AVX512}},
			{{64, tileF32_6x64AVX512}, {32, tileF32_6x32AVX512}, {16, tileF32_6x16AVX512}},
		},
		dtype.F16: {
			{{64, tileF16_1x64AVX512}, {32, tileF16_1x32AVX512}, {16, tileF16_1x16AVX512}},
			{{64, tileF16_2x64AVX512}, {32, tileF16_2x32AVX512}, {16, tileF16_2x16AVX512}},
			{{64, tileF16_3x64AVX512}, {32, tileF16_3x32AVX512}, {16, tileF16_3x16AVX512}},
			{{64, tileF16_4x64AVX512}, {32, tileF16_4x32AVX512}, {16, tileF16_4x16AVX512}},
			{{64, tileF16_5x64AVX512}, {32, tileF16_5x32AVX512}, {16, tileF16_5x16AVX512}},
			{{64, tileF16_6x64AVX512}, {32, tileF16_6x32AVX512}, {16, tileF16_6x16AVX512}},
		},
		dtype.I8: {
			{{64, tileI8_1x64AVX512}, {32, tileI8_1x32AVX512}, {16, tileI8_1x16AVX512}},
			{{64, tileI8_2x64AVX512}, {32, tileI8_2x32AVX512}, {16, tileI8_2x16AVX512}},
			{{64, tileI8_3x64AVX512}, {32, tileI8_3x32AVX512}, {16, tileI8_3x16AVX512}},
			{{64, tileI8_4x64AVX512}, {32, tileI8_4x32AVX512}, {16, tileI8_4x16AVX512}},
			{{64, tileI8_5x64AVX512}, {32, tileI8_5x32AVX512}, {16, tileI8_5x16AVX512}},
			{{64, tileI8_6x64AVX512}, {32, tileI8_6x32AVX512}, {16, tileI8_6x16AVX512}},
		},
	},
	dots: [types][]dotKernel{
		dtype.F32:  {dotF32_1AVX512, dotF32_2AVX512, dotF32_3AVX512, dotF32_4AVX512, dotF32_5AVX512, dotF32_6AVX512},
		dtype.F16:  {dotF16_1AVX512, dotF16_2AVX512, dotF16_3AVX512, dotF16_4AVX512, dotF16_5AVX512, dotF16_6AVX512},
		dtype.BF16: {dotBF16_1AVX512, dotBF16_2AVX512, dotBF16_3AVX512, dotBF16_4AVX512, dotBF16_5AVX512, dotBF16_6AVX512},
	},
	transposes: narrow.transposes,
}

func withPairs(set kernels) *kernels {
	set.roundPairs = roundPairs
	set.tiles[Pairs] = &tileSet{
		{{64, tilePairs_1x64AVX512}, {32, tilePairs_1x32AVX512}, {16, tilePairs_1x16AVX512}},
		{{64, tilePairs_2x64AVX512}, {32, tilePairs_2x32AVX512}, {16, tilePairs_2x16AVX512}},
		{{64, tilePairs_3x64AVX512}, {32, tilePairs_3x32AVX512}, {16, tilePairs_3x16AVX512}},
		{{64, tilePairs_4x64AVX512}, {32, tilePairs_4x32AVX512}, {16, tilePairs_4x16AVX512}},
		{{64, tilePairs_5x64AVX512}, {32, tilePairs_5x32AVX512}, {16, tilePairs_5x16AVX512}},
		{{64, tilePairs_6x64AVX512}, {32, tilePairs_6x32AVX512}, {16, tilePairs_6x16AVX512}},
	}
	set.dots[Pairs] = []dotKernel{
		dotPairs_1AVX512, dotPairs_2AVX512, dotPairs_3AVX512, dotPairs_4AVX512, dotPairs_5AVX512, dotPairs_6AVX512,
	}
	set.transposes[Pairs] = transposeF32 // It only moves words.
	return &set
}
