package vec

import (
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/backend"
)

func init() { sets[simd.NEON] = &neon }

var neon = kernels{
	lanes: 8,
	unary: [backend.UnaryOps]unaryKernel{
		backend.Abs:           absNEON,
		backend.Sign:          signNEON,
		backend.Recip:         recipNEON,
		backend.Sqrt:          sqrtNEON,
		backend.Rsqrt:         rsqrtNEON,
		backend.Exp:           expNEON,
		backend.Expm1:         mendUnary(backend.Expm1, expm1NEON),
		backend.Log:           mendUnary(backend.Log, logNEON),
		backend.Log1p:         mendUnary(backend.Log1p, log1pNEON),
		backend.Sin:           mendUnary(backend.Sin, sinNEON),
		backend.Cos:           mendUnary(backend.Cos, cosNEON),
		backend.Asin:          asinNEON,
		backend.Acos:          acosNEON,
		backend.Atan:          atanNEON,
		backend.Tanh:          tanhNEON,
		backend.Erf:           erfNEON,
		backend.Floor:         floorNEON,
		backend.Ceil:          ceilNEON,
		backend.Round:         roundNEON,
		backend.Sigmoid:       sigmoidNEON,
		backend.Softplus:      softplusNEON,
		backend.ScaleAdd:      scaleAddNEON,
		backend.Clamp:         clampNEON,
		backend.LeakyReLU:     leakyReLUNEON,
		backend.ELU:           eluNEON,
		backend.UnaryReLU:     reluNEON,
		backend.UnarySiLU:     siluNEON,
		backend.UnaryGELU:     geluNEON,
		backend.UnaryGELUTanh: geluTanhNEON,
	},
	binary: [backend.BinaryOps]binaryKernel{
		backend.Add:       addNEON,
		backend.Sub:       subNEON,
		backend.Mul:       mulNEON,
		backend.Div:       divNEON,
		backend.FloorDiv:  mendBinary(backend.FloorDiv, floorDivNEON),
		backend.Remainder: mendBinary(backend.Remainder, remainderNEON),
		backend.Pow:       mendBinary(backend.Pow, powNEON),
		backend.Minimum:   minimumNEON,
		backend.Maximum:   maximumNEON,
		backend.Atan2:     mendBinary(backend.Atan2, atan2NEON),
	},
	compare: [backend.BinaryOps]func(dst []bool, a, b []float32){
		backend.Equal:        equalNEON,
		backend.NotEqual:     notEqualNEON,
		backend.Less:         lessNEON,
		backend.LessEqual:    lessEqualNEON,
		backend.Greater:      greaterNEON,
		backend.GreaterEqual: greaterEqualNEON,
	},
	fold: [...]func(src []float32) float32{backend.Sum: sumNEON, backend.Prod: prodNEON, backend.Min: minNEON, backend.Max: maxNEON},

	expSum:      expSumNEON,
	sumSquares:  sumSquaresNEON,
	standardize: standardizeNEON,
	rotate:      rotateNEON,
	firstTaps:   [...]tapsKernel{taps1NEON, taps2NEON, taps3NEON, taps4NEON},
	moreTaps:    moreTapsNEON,
	products:    [...]productsKernel{2: products2NEON, products3NEON, products4NEON},
	addProducts: [5]productsKernel{1: addProducts1NEON, 3: addProducts3NEON, 4: addProducts4NEON},
	widenF16:    widenF16NEON,
	widenBF16:   widenBF16NEON,
	narrowF16:   narrowF16NEON,
	narrowBF16:  narrowBF16NEON,
	fill:        fillNEON,
	transpose:   transposeNEON,
}
