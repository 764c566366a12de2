package vec

import (
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/backend"
)

func init() { sets[simd.AVX2] = &avx2 }

var avx2 = kernels{
	lanes: 8,
	unary: [backend.UnaryOps]unaryKernel{
		backend.Abs:           absAVX2,
		backend.Sign:          signAVX2,
		backend.Recip:         recipAVX2,
		backend.Sqrt:          sqrtAVX2,
		backend.Rsqrt:         rsqrtAVX2,
		backend.Exp:           expAVX2,
		backend.Expm1:         mendUnary(backend.Expm1, expm1AVX2),
		backend.Log:           mendUnary(backend.Log, logAVX2),
		backend.Log1p:         mendUnary(backend.Log1p, log1pAVX2),
		backend.Sin:           mendUnary(backend.Sin, sinAVX2),
		backend.Cos:           mendUnary(backend.Cos, cosAVX2),
		backend.Asin:          asinAVX2,
		backend.Acos:          acosAVX2,
		backend.Atan:          atanAVX2,
		backend.Tanh:          tanhAVX2,
		backend.Erf:           erfAVX2,
		backend.Floor:         floorAVX2,
		backend.Ceil:          ceilAVX2,
		backend.Round:         roundAVX2,
		backend.Sigmoid:       sigmoidAVX2,
		backend.Softplus:      softplusAVX2,
		backend.ScaleAdd:      scaleAddAVX2,
		backend.Clamp:         clampAVX2,
		backend.LeakyReLU:     leakyReLUAVX2,
		backend.ELU:           eluAVX2,
		backend.UnaryReLU:     reluAVX2,
		backend.UnarySiLU:     siluAVX2,
		backend.UnaryGELU:     geluAVX2,
		backend.UnaryGELUTanh: geluTanhAVX2,
	},
	binary: [backend.BinaryOps]binaryKernel{
		backend.Add:       addAVX2,
		backend.Sub:       subAVX2,
		backend.Mul:       mulAVX2,
		backend.Div:       divAVX2,
		backend.FloorDiv:  mendBinary(backend.FloorDiv, floorDivAVX2),
		backend.Remainder: mendBinary(backend.Remainder, remainderAVX2),
		backend.Pow:       mendBinary(backend.Pow, powAVX2),
		backend.Minimum:   minimumAVX2,
		backend.Maximum:   maximumAVX2,
		backend.Atan2:     mendBinary(backend.Atan2, atan2AVX2),
	},
	compare: [backend.BinaryOps]func(dst []bool, a, b []float32){
		backend.Equal:        equalAVX2,
		backend.NotEqual:     notEqualAVX2,
		backend.Less:         lessAVX2,
		backend.LessEqual:    lessEqualAVX2,
		backend.Greater:      greaterAVX2,
		backend.GreaterEqual: greaterEqualAVX2,
	},
	fold: [...]func(src []float32) float32{backend.Sum: sumAVX2, backend.Prod: prodAVX2, backend.Min: minAVX2, backend.Max: maxAVX2},

	expSum:      expSumAVX2,
	sumSquares:  sumSquaresAVX2,
	standardize: standardizeAVX2,
	rotate:      rotateAVX2,
	firstTaps:   [...]tapsKernel{taps1AVX2, taps2AVX2, taps3AVX2, taps4AVX2},
	moreTaps:    moreTapsAVX2,
	products:    [...]productsKernel{2: products2AVX2, products3AVX2, products4AVX2},
	addProducts: [5]productsKernel{1: addProducts1AVX2, 3: addProducts3AVX2, 4: addProducts4AVX2},
	widenF16:    widenF16AVX2,
	widenBF16:   widenBF16AVX2,
	narrowF16:   narrowF16AVX2,
	narrowBF16:  narrowBF16AVX2,
	fill:        fillAVX2,
	transpose:   transposeAVX2,
}
