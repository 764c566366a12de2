package cuda

import (
	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// Sizes that the kernels fix.
const (
	gemvRows, gemvWarps, gemvProducts = 4, 4, 3

	gemmThreads, gemmRows, gemmColumns, gemmDepth = 128, 64, 128, 32

	tiledThreads, tileSize = 256, 64
)

// reservedShared has the bytes of shared memory of the kernels that use reserved_shared, by name.
var reservedShared = map[string]int{}

type product struct {
	dst, weight, bias, factor        driver.Ptr
	out, rowBytes, dtype, activation int
}

func newProduct(p backend.Product, act backend.Activation) product {
	w := p.Weight
	return product{
		dst: address(p.Dst), weight: address(w), bias: address(p.Bias),
		out: w.Shape[0], rowBytes: w.DType.Bytes(w.Shape[1]), dtype: int(w.DType), activation: int(act),
	}
}

// isChunked reports whether the weights can be read eight at a time.
func (p product) isChunked(in int) bool {
	return dtype.DType(p.dtype).IsQuantized() || in%8 == 0 && p.weight%16 == 0
}

// input is the left operand of Linear.
type input struct {
	x        driver.Ptr // aligned to 16 bytes
	rows, in int
	splits   [len(schemes)]parts // once a product has needed them
	rounded  driver.Ptr          // likewise, as kernels/rounded.cuh has it
	fast     bool
}

func (b *Backend) newInput(x backend.View, fast bool) *input {
	rows, in := x.Rows()
	if address(x)%16 != 0 {
		x = b.dense(x, dtype.F32)
	}
	return &input{x: address(x), rows: rows, in: in, fast: fast}
}

// Linear implements backend.Fused.
func (b *Backend) Linear(x backend.View, act backend.Activation, products []backend.Product) {
	defer b.begin("Linear").end()
	in := b.newInput(x, products[0].Fast)
	group := make([]product, 0, gemvProducts) // products of one type, which share a launch
	for _, each := range products {
		p := newProduct(each, act)
		if in.rows > gemvRows || !p.isChunked(in.in) {
			b.project(in, p)
			continue
		}
		if len(group) == gemvProducts || len(group) > 0 && group[0].dtype != p.dtype {
			b.gemv(in, false, group...)
			group = group[:0]
		}
		group = append(group, p)
	}
	if len(group) > 0 {
		b.gemv(in, false, group...)
	}
}

// GatedLinear implements backend.Fused.
func (b *Backend) GatedLinear(x backend.View, act backend.Activation, gate, up backend.Product) {
	defer b.begin("GatedLinear").end()
	in, g, u := b.newInput(x, gate.Fast), newProduct(gate, act), newProduct(up, backend.Identity)
	if in.rows <= gemvRows && g.dtype == u.dtype && g.isChunked(in.in) && u.isChunked(in.in) {
		b.gemv(in, true, g, u)
		return
	}
	u.dst, g.factor = g.dst, g.dst
	b.project(in, u)
	b.project(in, g)
}

// project chooses the kernel for one product.
func (b *Backend) project(in *input, p product) {
	switch chunked := p.isChunked(in.in); {
	case chunked && in.rows <= gemvRows:
		b.gemv(in, false, p)
	case chunked && p.dtype != int(dtype.F32):
		b.gemm(in, p)
	default:
		e := extent{in.rows, p.out, in.in}
		launch(b, kernel{"matmul", "tiled_linear"}, e.grid(1), tiledThreads, tiledLinearArgs{in.x, e, p})
	}
}

// extent is the size of a product that tiled.cuh computes.
type extent struct{ rows, columns, depth int }

func (e extent) grid(batch int) grid {
	return grid{batch * round.DivUp(e.rows, tileSize) * round.DivUp(e.columns, tileSize), 1, 1}
}

type tiledLinearArgs struct {
	x       driver.Ptr
	extent  extent
	product product
}

type gemvArgs struct {
	x                     driver.Ptr
	rows, in, team, gated int
	firstBlock            [gemvProducts]int
	products              [gemvProducts]product
}

func (b *Backend) gemv(in *input, gated bool, products ...product) {
	args := gemvArgs{x: in.x, rows: in.rows, in: in.in, team: 1, gated: flag(gated)}
	copy(args.products[:], products)
	var pairs [gemvProducts]int
	if gated {
		pairs[0] = products[0].out
	} else {
		for i, p := range products {
			pairs[i] = round.DivUp(p.out, 2)
		}
	}
	// Memory runs at full speed only with many loads in flight, so a short matrix shares each row among warps.
	for args.team < gemvWarps && (pairs[0]+pairs[1]+pairs[2])*args.team < b.fill(48) && in.in >= 2048*args.team {
		args.team *= 2
	}
	blocks := 0
	for i, count := range pairs {
		args.firstBlock[i] = blocks
		blocks += round.DivUp(count*args.team, gemvWarps)
	}
	d, k, rows := dtype.DType(products[0].dtype), kernel{"gemv", "gemv"}, "4_"
	if in.rows == 1 {
		rows = "1_"
	}
	if in.fast && d.IsQuantized() {
		k, args.x = kernel{"gemv_rounded", "rounded"}, b.round(in)
	}
	k.name += rows + d.String()
	launch(b, k, grid{blocks, 1, 1}, 32*gemvWarps, args)
}

type roundArgs struct {
	dst, x driver.Ptr
	chunks int
}

// round returns the input in eight bits.
func (b *Backend) round(in *input) driver.Ptr {
	if chunks := in.rows * in.in / 8; in.rounded == 0 {
		in.rounded = b.scratch(16 * chunks)
		launchEach(b, kernel{"gemv_rounded", "round_input"}, chunks, roundArgs{in.rounded, in.x, chunks})
	}
	return in.rounded
}

// parts is an input cut into the 16-bit parts that tensor cores take.
type parts struct {
	values, factors driver.Ptr
	rows, in        int
}

type splitArgs struct {
	dst parts
	x   driver.Ptr
}

// A scheme is a way to cut an input into parts.
type scheme int

const (
	exactBF16 scheme = iota
	exactF16
	fastBF16
	fastF16
)

var schemes = [...]struct {
	name  string // as the kernels' names end
	parts int
}{exactBF16: {"bf16", 3}, exactF16: {"f16", 2}, fastBF16: {"bf16_fast", 1}, fastF16: {"f16_fast", 1}}

// schemeFor returns the scheme that suits weights of type d, and how the name of their kernel ends.
func schemeFor(d dtype.DType, fast bool) (scheme, string) {
	s := exactBF16
	switch {
	case d.IsQuantized() && fast:
		return fastBF16, "blocks_fast"
	case d.IsQuantized():
		return exactBF16, "blocks"
	case d == dtype.F16 && fast:
		s = fastF16
	case d == dtype.F16:
		s = exactF16
	case fast:
		s = fastBF16
	}
	return s, schemes[s].name
}

func (b *Backend) split(in *input, s scheme) parts {
	p, count, name := &in.splits[s], schemes[s].parts, "split_"+schemes[s].name
	if p.values == 0 {
		*p = parts{b.scratch(2 * count * in.rows * in.in), b.scratch(4 * in.rows), in.rows, in.in}
		launch(b, kernel{"gemm", name}, grid{in.rows, 1, 1}, rowThreads(in.in/2, 256), splitArgs{*p, in.x})
	}
	return *p
}

type gemmArgs struct {
	x                  parts
	partial            driver.Ptr
	slices, sliceSteps int
	product            product
}

func (b *Backend) gemm(in *input, p product) {
	g := grid{round.DivUp(in.rows, gemmRows), round.DivUp(p.out, gemmColumns)}
	steps := round.DivUp(in.in, gemmDepth)
	const minSliceSteps = 8
	sliceSteps := max(minSliceSteps, round.DivUp(steps, max(1, b.fill(3)/(g[0]*g[1]))))
	g[2] = round.DivUp(steps, sliceSteps)

	s, name := schemeFor(dtype.DType(p.dtype), in.fast)
	args := gemmArgs{b.split(in, s), 0, g[2], sliceSteps, p}
	if args.slices > 1 {
		args.partial = b.scratch(4 * args.slices * in.rows * p.out)
	}
	launch(b, kernel{"gemm", "gemm_" + name}, g, gemmThreads, args)
	if args.slices > 1 {
		launchEach(b, kernel{"gemm", "join_slices"}, in.rows*p.out, args)
	}
}

type embeddingArgs struct {
	dst, weight, ids                        driver.Ptr
	rows, rowBytes, dtype, idType, rowItems int
	bounds                                  boundsArgs
}

// Embedding implements backend.Fused.
func (b *Backend) Embedding(dst, weight, ids backend.View) {
	defer b.begin("Embedding").end()
	b.widenRows(dst, weight, ids)
}

// widenRows stores the rows of weight that ids names, or all of them if ids is absent.
func (b *Backend) widenRows(dst, weight, ids backend.View) {
	rows, width := dst.Rows()
	available, _ := weight.Rows()
	items := width
	if weight.DType.IsQuantized() {
		items /= 8
	}
	launchEach(b, kernel{"embedding", "embedding"}, rows*items, embeddingArgs{
		address(dst), address(weight), address(ids),
		rows, weight.DType.Bytes(width), int(weight.DType), int(ids.DType), items, b.within(available),
	})
}

func flag(on bool) int {
	if on {
		return 1
	}
	return 0
}
