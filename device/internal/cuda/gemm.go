package cuda

import (
	"strings"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// Sizes that the kernels fix.
const (
	pieceTerms, pieceBytes = 128, 160
	sliceTerms             = 256 // a slice of the depth is a multiple of this
)

// reservedShared returns the bytes that a kernel takes with reserved_shared.
func reservedShared(k kernel) int {
	switch {
	case strings.HasPrefix(k.name, "gemm_"):
		return 98 << 10
	case k.name == "flash256_f16_fast":
		return 50 << 10
	}
	return 0
}

// parts is an input in a form that tensor cores take.
type parts struct {
	values, factors driver.Ptr
	rows, in        int
}

// A form is a way to cut an input into 16-bit parts, or to round it to bytes.
type form int

const (
	exactBF16 form = iota
	exactF16
	fastBF16
	fastF16
	pieces
)

var formKernels = [...]struct {
	name  string
	parts int
}{
	exactBF16: {"split_bf16", 3}, exactF16: {"split_f16", 2},
	fastBF16: {"split_bf16_fast", 1}, fastF16: {"split_f16_fast", 1},
	pieces: {name: "round_pieces"},
}

type splitArgs struct {
	dst parts
	x   driver.Ptr
}

// inForm converts an input, once for all its products.
func (b *Backend) inForm(in *input, f form) parts {
	p, k := &in.forms[f], kernel{"gemm_passes", formKernels[f].name}
	switch {
	case p.values != 0:
	case f == pieces:
		*p = parts{b.scratch(in.rows * round.DivUp(in.in, pieceTerms) * pieceBytes), 0, in.rows, in.in}
		launch(b, k, grid{in.rows, round.DivUp(in.in/8, mapThreads), 1}, mapThreads, splitArgs{*p, in.x})
	default:
		*p = parts{b.scratch(2 * formKernels[f].parts * in.rows * in.in), b.scratch(4 * in.rows), in.rows, in.in}
		launch(b, k, grid{in.rows, 1, 1}, rowThreads(in.in/2, 256), splitArgs{*p, in.x})
	}
	return *p
}

// A shape is that of a block's results, as in kernels/gemm.cuh.
type shape struct {
	rows, columns, threads int
	// cost is an estimate of the time for each result, in percent of the large shape's. It has not been measured.
	cost int
}

var (
	largeShape  = shape{128, 256, 256, 100}
	squareShape = shape{128, 128, 256, 115}
	shortShape  = shape{64, 128, 128, 135}
	thinShape   = shape{32, 64, 128, 250}
	// The exact kernels and the one for bytes have a single shape.
	onlyShape = shape{64, 128, 256, 0}
)

// A tiling is a kernel for the tensor cores, and what it needs.
type tiling struct {
	shape
	form    form
	kernel  kernel
	indexed string // the name of its twin for experts, if it has one
}

// The tilings for a type of weights. Of several, the one for experts comes first.
var (
	exactTilings = map[dtype.DType][]tiling{
		dtype.BF16: {{onlyShape, exactBF16, kernel{"gemm", "gemm_bf16"}, "gemm_indexed_bf16"}},
		dtype.F16:  {{onlyShape, exactF16, kernel{"gemm", "gemm_f16"}, "gemm_indexed_f16"}},
	}
	fastTilings = map[dtype.DType][]tiling{dtype.BF16: eachShape(fastBF16, "bf16"), dtype.F16: eachShape(fastF16, "f16")}

	exactBlockTilings = []tiling{{onlyShape, exactBF16, kernel{"gemm", "gemm_blocks"}, "gemm_indexed_blocks"}}
	fastBlockTilings  = []tiling{{onlyShape, pieces, kernel{"gemm_rounded", "gemm_rounded"}, "gemm_indexed_rounded"}}
)

func eachShape(f form, name string) []tiling {
	return []tiling{
		{shortShape, f, kernel{"gemm_fast", "gemm_short_" + name}, "gemm_indexed_short_" + name},
		{thinShape, f, kernel{"gemm_fast", "gemm_thin_" + name}, ""},
		{squareShape, f, kernel{"gemm_fast", "gemm_square_" + name}, ""},
		{largeShape, f, kernel{"gemm_fast", "gemm_large_" + name}, ""},
	}
}

func tilingsFor(d dtype.DType, fast bool) []tiling {
	switch {
	case d.IsQuantized() && fast:
		return fastBlockTilings
	case d.IsQuantized():
		return exactBlockTilings
	case fast:
		return fastTilings[d]
	}
	return exactTilings[d]
}

// width returns how many columns of the result a tile has. A gated one has each twice.
func (s shape) width(gated bool) int { return s.columns >> flag(gated) }

// firstTiles returns where each product starts in a row of tiles, and then their number.
func (s shape) firstTiles(gated bool, products []product) (first [maxProducts + 1]int) {
	for i := range maxProducts {
		if first[i+1] = first[i]; i < len(products)-flag(gated) {
			first[i+1] += round.DivUp(products[i].out, s.width(gated))
		}
	}
	return first
}

// chooseTiling takes the tiling that leaves the busiest multiprocessor least to do. A few rows, whose time is that of
// reading the weights, take the lowest tile that holds them all.
func (b *Backend) chooseTiling(in *input, gated bool, products []product) (best tiling) {
	least := 0
	for _, t := range tilingsFor(dtype.DType(products[0].dtype), in.fast) {
		tiles := round.DivUp(in.rows, t.rows) * t.firstTiles(gated, products)[maxProducts]
		cost := round.DivUp(tiles, b.fill(1)) * t.rows * t.columns * t.cost
		if in.rows <= shortShape.rows {
			cost = t.rows + flag(t.rows < in.rows)*largeShape.rows
		}
		if best.rows == 0 || cost < least {
			best, least = t, cost
		}
	}
	return best
}

type gemmArgs struct {
	x                  parts
	slices, sliceTerms int
	partial            [maxProducts]driver.Ptr
	gated              int
	firstTile          [maxProducts + 1]int
	products           [maxProducts]product
}

func (b *Backend) gemm(in *input, gated bool, products ...product) {
	t := b.chooseTiling(in, gated, products)
	args := gemmArgs{x: b.inForm(in, t.form), gated: flag(gated), firstTile: t.firstTiles(gated, products)}
	copy(args.products[:], products)

	// Too few tiles share the depth. Those of four warps need a second block beside them to keep memory busy.
	tiles, blocks := round.DivUp(in.rows, t.rows)*args.firstTile[maxProducts], b.fill(1)
	if in.rows <= shortShape.rows {
		blocks = b.fill(256 / t.threads)
	}
	args.sliceTerms = round.Up(round.DivUp(in.in, max(1, blocks/tiles)), sliceTerms)
	args.slices = round.DivUp(in.in, args.sliceTerms)
	if args.slices == 1 {
		launch(b, t.kernel, grid{tiles, 1, 1}, t.threads, args)
		return
	}

	most := 0
	for i, p := range products {
		args.partial[i], most = b.scratch(4*args.slices*in.rows*p.out), max(most, in.rows*p.out)
	}
	launch(b, t.kernel, grid{tiles, args.slices, 1}, t.threads, args)
	joins := grid{round.DivUp(most, mapThreads), len(products) - args.gated, 1}
	launch(b, kernel{"gemm_passes", "join_slices"}, joins, mapThreads, args)
}

// PlanFor makes later operations choose their kernels as if the GPU had so many multiprocessors, and returns the number
// until now. With a few, a check of small operands reaches the kernels for large ones.
func (b *Backend) PlanFor(multiprocessors int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	previous := b.info.Multiprocessors
	b.info.Multiprocessors = multiprocessors
	return previous
}
