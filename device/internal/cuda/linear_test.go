package cuda_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/wick/wick/device/internal/cuda"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/internal/round"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/tensor"
)

type projection struct{ weight, bias operand }

func (m maker) projection(d tensor.DType, out, in int) projection {
	return projection{m.normal(d, out, in), m.normal(tensor.F32, out)}
}

func (p projection) tensors() tensor.Projection {
	return tensor.Projection{Weight: p.weight.Tensor, Bias: p.bias.Tensor}
}

func (p projection) reference(x []float32) (y []float64) {
	in := p.weight.Dim(1)
	for row := range slices.Chunk(x, in) {
		for j, bias := range p.bias.values {
			y = append(y, dot(row, p.weight.values[j*in:])+float64(bias))
		}
	}
	return y
}

func TestSimulatedLinear(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	for _, d := range append([]tensor.DType{tensor.F32, tensor.F16, tensor.BF16}, blockTypes...) {
		// One row, with teams of four and two warps; a few rows; a tile sliced along its depth; ragged tiles;
		// and, for floats, rows that are not whole chunks.
		for _, size := range [][3]int{{1, 4360, 7}, {2, 2056, 3}, {3, 72, 19}, {4, 264, 2}, {5, 776, 9}, {70, 40, 133}, {2, 13, 5}, {67, 21, 66}} {
			rows, in, out := size[0], (size[1]+d.BlockLen()-1)/d.BlockLen()*d.BlockLen(), size[2]
			if d.IsQuantized() && size[1]%8 != 0 {
				continue
			}
			t.Run(fmt.Sprintf("%v/%dx%dx%d", d, rows, in, out), func(t *testing.T) {
				x, p := m.normal(tensor.F32, rows, in), m.projection(d, out, in)
				checkClose(t, tensor.Linear(x.Tensor, p.weight.Tensor, p.bias.Tensor), p.reference(x.values), toleranceFor(d))
			})
		}
	}
}

func TestSimulatedDeepLinear(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	m.planFor(1) // Blocks that shared the depth would hide an error that grows with it.
	for _, d := range []tensor.DType{tensor.BF16, tensor.F16} {
		const rows, in, out = 5, 14336, 8
		x, p := m.normal(tensor.F32, rows, in), m.projection(d, out, in)
		checkClose(t, tensor.Linear(x.Tensor, p.weight.Tensor, p.bias.Tensor), p.reference(x.values), floatTolerance)
	}
}

// eightBits returns an input that neither blocks of 8-bit integers nor bf16 have to round.
func (m maker) eightBits(rows, in int) operand {
	values := make([]float32, rows*in)
	for block := range slices.Chunk(values, 32) {
		step := float32(int(1)<<m.random.IntN(4)/2) / 256
		for i := range block {
			block[i] = step * float32(m.random.IntN(255)-127)
		}
		block[m.random.IntN(len(block))] = -127 * step
	}
	return operand{tensor.FromSlice(m.dev, values, rows, in), values}
}

func atFast(x operand, f func(x *tensor.Tensor) *tensor.Tensor) *tensor.Tensor {
	return tensor.WithPrecision(x.Tensor, tensor.Fast, f)
}

// planFor makes the choice of kernels the same on every GPU.
func (m maker) planFor(multiprocessors int) {
	backend.Of(m.dev).(*cuda.Backend).PlanFor(multiprocessors)
}

func (m maker) checkFastLinear(t *testing.T, d tensor.DType, rows, in, out int) {
	t.Helper()
	in = round.Up(in, d.BlockLen())
	t.Run(fmt.Sprintf("%v/%dx%dx%d", d, rows, in, out), func(t *testing.T) {
		x, p := m.eightBits(rows, in), m.projection(d, out, in)
		got := atFast(x, func(x *tensor.Tensor) *tensor.Tensor { return tensor.Linear(x, p.weight.Tensor, p.bias.Tensor) })
		checkClose(t, got, p.reference(x.values), floatTolerance)
	})
}

func TestSimulatedRoundedLinear(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	m.planFor(2)
	for _, d := range blockTypes {
		// Teams of warps for up to four rows; and tiles of one, two and all fragments, sliced, deep and ragged.
		for _, size := range [][3]int{{1, 4360, 7}, {1, 32, 9}, {3, 2056, 3}, {4, 264, 2}, {5, 1248, 9}, {17, 32, 33}, {67, 288, 11}} {
			m.checkFastLinear(t, d, size[0], size[1], size[2])
		}
	}
	m.checkFastLinear(t, tensor.Q5_0, 33, 96, 261)
}

func TestSimulatedFastLinearOfEveryShape(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	m.planFor(2)
	for _, d := range []tensor.DType{tensor.BF16, tensor.F16} {
		// Thin and short tiles, sliced and not, then square and large ones. Each goes round its stages.
		for _, size := range [][3]int{{5, 2600, 9}, {32, 648, 200}, {33, 1304, 70}, {64, 8, 390}, {99, 264, 131}, {127, 168, 401}} {
			m.checkFastLinear(t, d, size[0], size[1], size[2])
		}
	}
	m.checkFastLinear(t, tensor.Q8_0, 17*64+1, 32, 129) // more than a band of tiles
}

// Products of one type share a launch, and a gate shares its tiles with its up.
func TestSimulatedFastProductsTogether(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	m.planFor(8)
	for _, d := range []tensor.DType{tensor.BF16, tensor.Q4_1} {
		for _, size := range [][3]int{{6, 544, 37}, {40, 32, 70}, {70, 32, 8*128 - 3}} {
			rows, in, out := size[0], size[1], size[2]
			x, ps := m.eightBits(rows, in), []projection{m.projection(d, out, in), m.projection(d, 3, in), m.projection(d, out, in)}
			gated := atFast(x, func(scoped *tensor.Tensor) *tensor.Tensor {
				for i, got := range tensor.Linears(scoped, tensor.Identity, ps[0].tensors(), ps[1].tensors(), ps[2].tensors()) {
					checkClose(t, got, ps[i].reference(x.values), floatTolerance)
				}
				return tensor.GatedLinear(scoped, tensor.ReLU, ps[0].tensors(), ps[2].tensors())
			})
			want := ps[2].reference(x.values)
			for i, gate := range ps[0].reference(x.values) {
				want[i] *= max(gate, 0)
			}
			checkClose(t, gated, want, floatTolerance)
		}
	}
}

// A fast product is the exact one of its input rounded to the weights' type, which for f16 is scaled first.
func TestSimulatedFastLinearRounds(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	for _, size := range [][3]int{{5, 800, 9}, {70, 32, 133}} {
		const scale = 1 << 20 // past the range of f16
		x := m.normal(tensor.F32, size[0], size[1])
		var references []projection
		var projections []tensor.Projection
		for i, d := range []tensor.DType{tensor.BF16, tensor.F16, tensor.F32} {
			references = append(references, m.projection(d, size[2], size[1]))
			projections = append(projections, references[i].tensors())
		}
		tensor.WithPrecision(x.MulScalar(scale), tensor.Fast, func(scaled *tensor.Tensor) *tensor.Tensor {
			for i, got := range tensor.Linears(scaled, tensor.Identity, projections...) {
				rounded := x.To(projections[i].Weight.DType()).To(tensor.F32)
				checkClose(t, got, references[i].reference(tensor.ToSlice[float32](rounded.MulScalar(scale))), floatTolerance)
			}
			return nil
		})
	}
}

func TestSimulatedProductsOfMixedTypes(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	for _, rows := range []int{1, 2, 9} {
		x := m.normal(tensor.F32, rows, 256)
		var references []projection
		var projections []tensor.Projection
		for i, d := range []tensor.DType{tensor.BF16, tensor.BF16, tensor.BF16, tensor.BF16, tensor.Q4_K, tensor.Q4_K, tensor.F16, tensor.Q6_K} {
			references = append(references, m.projection(d, 5+4*i, 256))
			projections = append(projections, references[i].tensors())
		}
		for i, got := range tensor.Linears(x.Tensor, tensor.Identity, projections...) {
			checkClose(t, got, references[i].reference(x.values), toleranceFor(projections[i].Weight.DType()))
		}
	}
}

func TestSimulatedGatedLinear(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	for act, f := range map[tensor.Activation]func(float64) float64{
		tensor.ReLU:     func(x float64) float64 { return max(x, 0) },
		tensor.SiLU:     func(x float64) float64 { return x / (1 + math.Exp(-x)) },
		tensor.GELU:     func(x float64) float64 { return x / 2 * (1 + math.Erf(x/math.Sqrt2)) },
		tensor.GELUTanh: func(x float64) float64 { return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) },
	} {
		for _, types := range [][2]tensor.DType{{tensor.BF16, tensor.BF16}, {tensor.F32, tensor.Q8_0}} {
			for _, size := range [][2]int{{1, 2048}, {4, 32}, {6, 32}, {6, 544}} {
				x := m.normal(tensor.F32, size[0], size[1])
				gate, up := m.projection(types[0], 11, size[1]), m.projection(types[1], 11, size[1])
				want := up.reference(x.values)
				for i, g := range gate.reference(x.values) {
					want[i] *= f(g)
				}
				checkClose(t, tensor.GatedLinear(x.Tensor, act, gate.tensors(), up.tensors()), want, toleranceFor(types[1]))
			}
		}
	}
}

// Random bytes reach every bit of the scales, which a quantiser's output does not.
func TestSimulatedBlocksDecodeExactly(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	const rows, width = 6, 512
	for _, d := range blockTypes {
		data := make([]byte, d.Bytes(rows*width))
		for i := range data {
			data[i] = byte(m.random.Uint32())
		}
		want := make([]float32, rows*width)
		quant.Dequantize(d, want, data)
		same := func(x, y float32) bool {
			return math.Float32bits(x) == math.Float32bits(y) || math.IsNaN(float64(x)) && math.IsNaN(float64(y))
		}
		w := tensor.FromBytes(m.dev, d, data, rows, width)
		if got := tensor.ToSlice[float32](w); !slices.EqualFunc(got, want, same) {
			t.Errorf("%v: a cast differs from the host's decoding", d)
		}
		got := tensor.ToSlice[float32](tensor.Embedding(tensor.FromSlice(m.dev, []int32{5, 0}), w))
		if !slices.EqualFunc(got, slices.Concat(want[5*width:], want[:width]), same) {
			t.Errorf("%v: Embedding differs from the host's decoding", d)
		}
	}
}
