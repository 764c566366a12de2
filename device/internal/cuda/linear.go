package cuda

import (
	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// Sizes that the kernels fix.
const (
	gemvRows, gemvWarps = 4, 4
	maxProducts         = 3 // of a launch

	tiledThreads, tileSize = 256, 64
)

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
	forms    [len(formKernels)]parts // once a product has needed them
	rounded  driver.Ptr              // likewise, as kernels/rounded.cuh has it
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
	group := make([]product, 0, maxProducts) // products of one type, which share a launch
	for _, each := range products {
		p := newProduct(each, act)
		if !in.suitsGroups(p) {
			b.project(in, p)
			continue
		}
		if len(group) == maxProducts || len(group) > 0 && group[0].dtype != p.dtype {
			b.projectGroup(in, false, group...)
			group = group[:0]
		}
		group = append(group, p)
	}
	if len(group) > 0 {
		b.projectGroup(in, false, group...)
	}
}

// GatedLinear implements backend.Fused.
func (b *Backend) GatedLinear(x backend.View, act backend.Activation, gate, up backend.Product) {
	defer b.begin("GatedLinear").end()
	in, g, u := b.newInput(x, gate.Fast), newProduct(gate, act), newProduct(up, backend.Identity)
	if g.dtype == u.dtype && in.suitsGroups(g) && in.suitsGroups(u) {
		b.projectGroup(in, true, g, u)
		return
	}
	u.dst, g.factor = g.dst, g.dst
	b.project(in, u)
	b.project(in, g)
}

// suitsGroups reports whether projectGroup has a kernel for a product.
func (in *input) suitsGroups(p product) bool {
	return p.isChunked(in.in) && (in.rows <= gemvRows || p.dtype != int(dtype.F32))
}

// projectGroup computes products of one type in one launch. If they are gated, the second multiplies the first.
func (b *Backend) projectGroup(in *input, gated bool, products ...product) {
	if in.rows <= gemvRows {
		b.gemv(in, gated, products...)
	} else {
		b.gemm(in, gated, products...)
	}
}

// project computes any one product.
func (b *Backend) project(in *input, p product) {
	if in.suitsGroups(p) {
		b.projectGroup(in, false, p)
		return
	}
	e := extent{in.rows, p.out, in.in}
	launch(b, kernel{"matmul", "tiled_linear"}, e.grid(1), tiledThreads, tiledLinearArgs{in.x, e, p})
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
	firstBlock            [maxProducts]int
	products              [maxProducts]product
}

func (b *Backend) gemv(in *input, gated bool, products ...product) {
	args := gemvArgs{x: in.x, rows: in.rows, in: in.in, team: 1, gated: flag(gated)}
	copy(args.products[:], products)
	var pairs [maxProducts]int
	if gated {
		pairs[0] = products[0].out
	} else {
		for i, p := range products {
			pairs[i] = round.DivUp(p.out, 2)
		}
	}
	d, teamTerms := dtype.DType(products[0].dtype), 2048
	if d == dtype.Q3_K && in.fast {
		teamTerms *= 2 // Its warps take twice as many at a time.
	}
	// Memory runs at full speed only with many loads in flight, so a short matrix shares each row among warps.
	for args.team < gemvWarps && (pairs[0]+pairs[1]+pairs[2])*args.team < b.fill(48) && in.in >= teamTerms*args.team {
		args.team *= 2
	}
	blocks := 0
	for i, count := range pairs {
		args.firstBlock[i] = blocks
		blocks += round.DivUp(count*args.team, gemvWarps)
	}
	k, rows := kernel{"gemv", "gemv"}, "4_"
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
