package main

import (
	"fmt"

	"github.com/wick/wick/tensor"
)

// T keeps the cases short.
type T = tensor.Tensor

// A benchmark is one operation on the inputs a, b and c, whose elements are uniform from Low to High.
type benchmark struct {
	Group, Torch string
	Shapes       [][]int
	Low, High    float64
	wick         func(a, b, c *T) *T
}

type table struct {
	rows      []benchmark
	group     string
	low, high float64
}

var million = []int{1024, 1024}

func (t *table) add(torch string, wick func(a, b, c *T) *T, shapes ...[]int) {
	t.rows = append(t.rows, benchmark{t.group, torch, shapes, t.low, t.high, wick})
}

func (t *table) unary(torch string, wick func(a *T) *T) {
	t.add(torch, func(a, _, _ *T) *T { return wick(a) }, million)
}

func (t *table) binary(torch string, wick func(a, b *T) *T) {
	t.add(torch, func(a, b, _ *T) *T { return wick(a, b) }, million, million)
}

func cases() []benchmark {
	t := &table{low: -4, high: 4}
	t.arithmetic()
	t.functions()
	t.reductions()
	t.rowsAndCopies()
	t.products()
	return t.rows
}

func (t *table) arithmetic() {
	t.group = "arithmetic"
	t.binary("a + b", (*T).Add)
	t.binary("a * b", (*T).Mul)
	t.binary("a / b", (*T).Div)
	t.binary("a // b", (*T).FloorDiv)
	t.binary("a % b", (*T).Remainder)
	t.binary("a.maximum(b)", (*T).Maximum)
	t.binary("a < b", (*T).Less)
	t.binary("a.add_(b)", func(a, b *T) *T { a.AddInPlace(b); return a })
	t.binary("a + b[0]", func(a, b *T) *T { return a.Add(b.Select(0, 0)) })
	t.binary("a * b[:, :1]", func(a, b *T) *T { return a.Mul(b.Narrow(1, 0, 1)) })
	t.binary("a + b.T", func(a, b *T) *T { return a.Add(b.Transpose(0, 1)) })
	t.binary("torch.where(a < b, a, b)", func(a, b *T) *T { return tensor.Where(a.Less(b), a, b) })
	t.unary("a * 0.5", func(a *T) *T { return a.MulScalar(0.5) })
	t.unary("a.clamp(-1, 1)", func(a *T) *T { return a.Clamp(-1, 1) })
	t.unary("-a", (*T).Neg)
	t.unary("a.abs()", (*T).Abs)
	t.unary("a.square()", (*T).Square)
	t.unary("a.round()", (*T).Round)
	t.unary("a.bfloat16()", func(a *T) *T { return a.To(tensor.BF16) })
}

func (t *table) functions() {
	t.group, t.low = "functions", 0.01
	t.binary("a ** b", (*T).Pow)
	t.unary("a.sqrt()", (*T).Sqrt)
	t.unary("a.rsqrt()", (*T).Rsqrt)
	t.unary("a.log()", (*T).Log)
	t.low = -4
	t.unary("a.exp()", (*T).Exp)
	t.unary("a.sin()", (*T).Sin)
	t.unary("a.cos()", (*T).Cos)
	t.unary("a.tanh()", (*T).Tanh)
	t.unary("a.erf()", (*T).Erf)
	t.unary("a.sigmoid()", (*T).Sigmoid)
	t.unary("a.relu()", tensor.ReLU.Forward)
	t.unary("F.elu(a)", func(a *T) *T { return a.ELU(1) })
	t.unary("F.silu(a)", tensor.SiLU.Forward)
	t.unary("F.gelu(a)", tensor.GELU.Forward)
	t.unary("F.gelu(a, approximate='tanh')", tensor.GELUTanh.Forward)
}

func (t *table) reductions() {
	t.group = "reductions"
	for _, r := range []struct {
		torch string
		wick  func(*T, ...int) *T
	}{{"sum", (*T).Sum}, {"amax", (*T).Max}, {"argmax", (*T).ArgMax}} {
		t.unary("a."+r.torch+"()", func(a *T) *T { return r.wick(a) })
		for dim := range 2 {
			t.unary(fmt.Sprintf("a.%s(%d)", r.torch, dim), func(a *T) *T { return r.wick(a, dim) })
		}
	}
	t.unary("a.mean(1)", func(a *T) *T { return a.Mean(1) })
	t.unary("a.view(-1, 16).sum(1)", func(a *T) *T { return a.Reshape(-1, 16).Sum(1) })
	t.unary("(a > 3).any(1)", func(a *T) *T { return a.GreaterScalar(3).Any(1) })
	t.unary("a.cumsum(0)", func(a *T) *T { return a.CumSum(0) })
	t.unary("a.cumsum(1)", func(a *T) *T { return a.CumSum(1) })
}

func (t *table) rowsAndCopies() {
	t.group = "softmax and norms"
	t.unary("a.softmax(1)", func(a *T) *T { return a.Softmax(1) })
	t.unary("a.softmax(0)", func(a *T) *T { return a.Softmax(0) })
	t.unary("a.log_softmax(1)", func(a *T) *T { return a.LogSoftmax(1) })
	row := million[1:]
	t.add("F.rms_norm(a, [1024], b, 1e-5)", func(a, b, _ *T) *T { return tensor.RMSNorm(a, b, 1e-5) }, million, row)
	t.add("F.layer_norm(a, [1024], b, c)", func(a, b, c *T) *T {
		return tensor.LayerNorm(a, b, c, tensor.LayerNormOptions{Eps: 1e-5})
	}, million, row, row)
	t.add("F.group_norm(a, 32, b, c)", func(a, b, c *T) *T { return tensor.GroupNorm(a, 32, b, c, 1e-5) }, []int{1, 1024, 1024}, row, row)

	t.group = "copies"
	t.unary("a.clone()", (*T).Clone)
	t.unary("a.T.contiguous()", func(a *T) *T { return a.Transpose(0, 1).Contiguous() })
	t.add("a.transpose(1, 2).contiguous()", func(a, _, _ *T) *T { return a.Transpose(1, 2).Contiguous() }, []int{4, 250, 1000})
	t.add("a.transpose(0, 1).contiguous()", func(a, _, _ *T) *T { return a.Transpose(0, 1).Contiguous() }, []int{1024, 16, 64})
}

func (t *table) products() {
	t.group = "products"
	t.binary("a @ b", (*T).MatMul)
	t.binary("a @ b.T", (*T).MatMulTransposed)

	// The first two are Whisper's. The rest are from Mimi's encoder and decoder, on two seconds of sound.
	t.group = "convolutions"
	conv := func(in, out, kernel, length int, o tensor.ConvOptions) {
		t.add(fmt.Sprintf("F.conv1d(a, b, c, %d, %d)", o.Stride, o.Padding), func(a, b, c *T) *T { return tensor.Conv1d(a, b, c, o) },
			[]int{1, in, length}, []int{out, in, kernel}, []int{out})
	}
	conv(80, 384, 3, 3000, tensor.ConvOptions{Stride: 1, Padding: 1})
	conv(384, 384, 3, 3000, tensor.ConvOptions{Stride: 2, Padding: 1})
	conv(1, 64, 7, 48000, tensor.ConvOptions{Stride: 1})
	conv(64, 32, 3, 48000, tensor.ConvOptions{Stride: 1})
	conv(64, 128, 8, 48000, tensor.ConvOptions{Stride: 4})
	conv(512, 1024, 16, 400, tensor.ConvOptions{Stride: 8})
	conv(64, 1, 3, 48000, tensor.ConvOptions{Stride: 1})
	transposed := func(in, out, stride, length int) {
		t.add(fmt.Sprintf("F.conv_transpose1d(a, b, c, %d)", stride), func(a, b, c *T) *T {
			return tensor.ConvTranspose1d(a, b, c, tensor.ConvOptions{Stride: stride})
		}, []int{1, in, length}, []int{in, out, 2 * stride}, []int{out})
	}
	transposed(1024, 512, 8, 50)
	transposed(128, 64, 4, 12000)
}
