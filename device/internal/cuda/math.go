package cuda

import (
	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// wide returns the type, F32 or I64, that kernels compute elements of type d in. It fails if they do not.
func (b *Backend) wide(d dtype.DType) dtype.DType {
	switch d {
	case dtype.F32, dtype.F16, dtype.BF16, dtype.I64, dtype.I32, dtype.U8, dtype.Bool:
	default:
		b.fail("CUDA has no %v arithmetic: convert to f32, f16, bf16, i64, i32 or u8, or use the CPU", d)
	}
	return backend.Wide(d)
}

// typed names the variant of a kernel that computes with elements of type d.
func (b *Backend) typed(family, name string, d dtype.DType) kernel {
	return kernel{family, name + "_" + b.wide(d).String()}
}

type unaryArgs struct {
	dst, x      operand
	op          int
	alpha, beta float64
	walk        walk
}

// Unary implements backend.Math.
func (b *Backend) Unary(f backend.Unary, dst, x backend.View) {
	defer b.begin("Unary").end()
	w := b.newWalk(dst.Shape, dst.Strides, x.Strides)
	launchEach(b, b.typed("elementwise", "unary", x.DType), w.count, unaryArgs{operandOf(dst), operandOf(x), int(f.Op), f.Alpha, f.Beta, w})
}

type binaryArgs struct {
	dst, x, y operand
	op        int
	scalar    float64
	bounds    boundsArgs
	walk      walk
}

// Binary implements backend.Math.
func (b *Backend) Binary(op backend.BinaryOp, dst, x, y backend.View, scalar float64) {
	defer b.begin("Binary").end()
	k := b.typed("elementwise", "binary", x.DType)
	a := binaryArgs{dst: operandOf(dst), x: operandOf(x), op: int(op), scalar: scalar}
	if y.Buf == nil {
		a.walk = b.newWalk(dst.Shape, dst.Strides, x.Strides)
	} else {
		a.y, a.walk = operandOf(y), b.newWalk(dst.Shape, dst.Strides, x.Strides, y.Strides)
	}
	if !x.DType.IsFloat() && (op == backend.FloorDiv || op == backend.Remainder) {
		a.bounds = b.within(zeroDivisor)
	}
	launchEach(b, k, a.walk.count, a)
}

// rowThreads returns the size of a block that takes a row, with about four elements to a thread.
func rowThreads(columns, most int) int {
	return min(most, max(32, round.PowerOfTwo(round.DivUp(columns, 4))))
}

type softmaxArgs struct {
	dst, x       driver.Ptr
	columns, log int
}

// Softmax implements backend.Math.
func (b *Backend) Softmax(dst, x backend.View, log bool) {
	defer b.begin("Softmax").end()
	rows, columns := x.Rows()
	launch(b, kernel{"norm", "softmax_rows"}, grid{rows, 1, 1}, rowThreads(columns, 1024),
		softmaxArgs{address(dst), address(x), columns, flag(log)})
}

type normArgs struct {
	dst, x, weight, bias driver.Ptr
	columns, kind        int
	groups, positions    int
	eps                  float64
}

type sumNormArgs struct {
	norm          normArgs
	first, second driver.Ptr
}

// Norm implements backend.Math.
func (b *Backend) Norm(kind backend.NormKind, dst, x, weight, bias backend.View, eps float32) {
	defer b.begin("Norm").end()
	rows, columns := x.Rows()
	g, threads := grid{rows, 1, 1}, rowThreads(columns, 1024)
	args := normArgs{address(dst), address(x), address(weight), address(bias), columns, int(kind), 1, 1, float64(eps)}
	if first, second, ok := b.takeSum(&args, rows); ok {
		launch(b, kernel{"norm", "norm_sums"}, g, threads, sumNormArgs{args, first, second})
		return
	}
	launch(b, kernel{"norm", "norm_rows"}, g, threads, args)
}

// GroupNorm implements backend.Math.
func (b *Backend) GroupNorm(dst, x, weight, bias backend.View, eps float32) {
	defer b.begin("GroupNorm").end()
	groups, positions := x.Shape[1], x.Shape[3]
	columns := x.Shape[2] * positions
	launch(b, kernel{"norm", "norm_groups"}, grid{x.Shape[0] * groups, 1, 1}, rowThreads(columns, 1024),
		normArgs{address(dst), address(x), address(weight), address(bias), columns, int(backend.LayerNorm), groups, positions, float64(eps)})
}

type matMulArgs struct {
	dst, left, right                         driver.Ptr
	extent                                   extent
	rowStep, leftStep, rightStep, columnStep int
	batch                                    walk
}

// MatMul implements backend.Math.
func (b *Backend) MatMul(dst, x, y backend.View) {
	defer b.begin("MatMul").end()
	k, n := b.typed("matmul", "matmul", x.DType), len(x.Shape)-2
	a := matMulArgs{
		address(dst), address(x), address(y), extent{x.Shape[n], y.Shape[n+1], x.Shape[n+1]},
		x.Strides[n], x.Strides[n+1], y.Strides[n], y.Strides[n+1], b.newWalk(x.Shape[:n], x.Strides, y.Strides),
	}
	if x.DType == dtype.F32 {
		launch(b, k, a.extent.grid(a.batch.count), tiledThreads, a)
	} else {
		launchEach(b, k, dst.Len(), a)
	}
}
