package vec

import (
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/backend"
)

func init() { sets[simd.AVX512] = &avx512 }

var avx512 = kernels{
	lanes: 16,
	unary: [backend.UnaryOps]unaryKernel{
		backend.Abs:           absAVX512,
		backend.Sign:          signAVX512,
		backend.Recip:         recipAVX512,
		backend.Sqrt:          sqrtAVX512,
		backend.Rsqrt:         rsqrtAVX512,
		backend.Exp:           expAVX512,
		backend.Expm1:         mendUnary(backend.Expm1, expm1AVX512),
		backend.Log:           mendUnary(backend.Log, logAVX512),
		backend.Log1p:         mendUnary(backend.Log1p, log1pAVX512),
		backend.Sin:           mendUnary(backend.Sin, sinAVX512),
		backend.Cos:           mendUnary(backend.Cos, cosAVX512),
		backend.Asin:          asinAVX512,
		backend.Acos:          acosAVX512,
		backend.Atan:          atanAVX512,
		backend.Tanh:          tanhAVX512,
		backend.Erf:           erfAVX512,
		backend.Floor:         floorAVX512,
		backend.Ceil:          ceilAVX512,
		backend.Round:         roundAVX512,
		backend.Sigmoid:       sigmoidAVX512,
		backend.Softplus:      softplusAVX512,
		backend.ScaleAdd:      scaleAddAVX512,
		backend.Clamp:         clampAVX512,
		backend.LeakyReLU:     leakyReLUAVX512,
		backend.ELU:           eluAVX512,
		backend.UnaryReLU:     reluAVX512,
		backend.UnarySiLU:     siluAVX512,
		backend.UnaryGELU:     geluAVX512,
		backend.UnaryGELUTanh: geluTanhAVX512,
	},
	binary: [backend.BinaryOps]binaryKernel{
		backend.Add:       addAVX512,
		backend.Sub:       subAVX512,
		backend.Mul:       mulAVX512,
		backend.Div:       divAVX512,
		backend.FloorDiv:  mendBinary(backend.FloorDiv, floorDivAVX512),
		backend.Remainder: mendBinary(backend.Remainder, remainderAVX512),
		backend.Pow:       mendBinary(backend.Pow, powAVX512),
		backend.Minimum:   minimumAVX512,
		backend.Maximum:   maximumAVX512,
		backend.Atan2:     mendBinary(backend.Atan2, atan2AVX512),
	},
	compare: [backend.BinaryOps]func(dst []bool, a, b []float32){
		backend.Equal:        equalAVX512,
		backend.NotEqual:     notEqualAVX512,
		backend.Less:         lessAVX512,
		backend.LessEqual:    lessEqualAVX512,
		backend.Greater:      greaterAVX512,
		backend.GreaterEqual: greaterEqualAVX512,
	},
	fold: [...]func(src []float32) float32{backend.Sum: sumAVX512, backend.Prod: prodAVX512, backend.Min: minAVX512, backend.Max: maxAVX512},

	expSum:      expSumAVX512,
	sumSquares:  sumSquaresAVX512,
	standardize: standardizeAVX512,
	rotate:      rotateAVX512,
	firstTaps:   [...]tapsKernel{taps1AVX512, taps2AVX512, taps3AVX512, taps4AVX512},
	moreTaps:    moreTapsAVX512,
	products:    [...]productsKernel{2: products2AVX512, products3AVX512, products4AVX512},
	addProducts: [5]productsKernel{1: addProducts1AVX512, 3: addProducts3AVX512, 4: addProducts4AVX512},
	widenF16:    widenF16AVX512,
	widenBF16:   widenBF16AVX512,
	narrowF16:   narrowF16AVX512,
	narrowBF16:  narrowBF16AVX512,
	fill:        fillAVX512,
	transpose:   transposeAVX2,
}
