package cuda

import (
	"math"
	"strconv"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// Sizes that the kernels fix.
const (
	attentionThreads = 128
	maxRunRows       = 64
	maxHeadDim       = 512
	headsPerBlock    = 4
)

// minFlashRows is the number of queries from which reading the keys once for all outweighs a mostly empty tile.
const minFlashRows = 5

type attendArgs struct {
	dst, q                     driver.Ptr
	pages                      pagesArgs
	heads, dim, causal, window int
	scale                      float64
	slices                     int
	partial                    driver.Ptr
	scoreArgs
}

type scoreArgs struct {
	adjusted                      int
	softCap                       float64
	bias                          driver.Ptr
	biasHeadStride, biasRowStride int
	distanceBias                  driver.Ptr
	reach                         int
	sinks                         driver.Ptr
}

func newScoreArgs(o backend.Attention) scoreArgs {
	args := scoreArgs{
		adjusted: flag(o.SoftCap > 0 || o.Bias.Buf != nil || o.DistanceBias.Buf != nil),
		softCap:  float64(o.SoftCap) * math.Log2E,
		bias:     address(o.Bias), distanceBias: address(o.DistanceBias), sinks: address(o.Sinks),
	}
	if o.Bias.Buf != nil {
		args.biasHeadStride, args.biasRowStride = o.Bias.Strides[1], o.Bias.Strides[2]
	}
	if o.DistanceBias.Buf != nil {
		args.reach = o.DistanceBias.Shape[1] / 2
	}
	return args
}

// Attend implements backend.Fused.
func (b *Backend) Attend(dst, q backend.View, layout backend.PageLayout, spans []backend.Span, o backend.Attention) {
	defer b.begin("KVAttention").end()
	if layout.HeadDim > maxHeadDim {
		b.fail("heads of %d are wider than the %d that CUDA supports: use the CPU", layout.HeadDim, maxHeadDim)
	}
	args := attendArgs{
		dst: address(dst), q: address(q), heads: q.Shape[1], dim: layout.HeadDim,
		causal: flag(o.Causal), window: o.Window, scale: float64(o.Scale) * math.Log2E,
		scoreArgs: newScoreArgs(o),
	}
	flash, hasFlash := flashFor(layout, args.adjusted != 0, o.Fast)
	suitsFlash := func(s backend.Span) bool { return hasFlash && s.Rows >= minFlashRows }
	if t := b.newBatch(spans, o.Bias, func(s backend.Span) int { return maxRunRows * flag(suitsFlash(s)) }); len(t.runs) > 0 {
		t.padRuns(q.Shape[0])
		b.attendRuns(flash, args, t, layout)
	}
	if t := b.newBatch(spans, o.Bias, func(s backend.Span) int { return flag(!suitsFlash(s)) }); len(t.runs) > 0 {
		t.padRows()
		b.attendRows(args, t, layout)
	}
}

// flashKernel is a kernel for many queries, each of whose blocks takes so many of a head's values.
type flashKernel struct {
	kernel
	width int
}

// flashFor returns the kernel for some pages and options, if there is one.
func flashFor(layout backend.PageLayout, adjusted, fast bool) (flashKernel, bool) {
	dim, half := max(32, round.PowerOfTwo(layout.HeadDim)), layout.DType == dtype.F16
	family, variant, width := "flash", "", dim
	switch {
	case dim == 256 && half && fast:
		family, variant, width = "flash_wide", "_fast", 128
	case dim == 256 && half:
		family, width = "flash_wide", 64
	case dim >= 256:
		return flashKernel{}, false
	case layout.DType == dtype.Q8_0:
		family = "flash_q8_0"
	case adjusted:
		family, variant = "flash_adjusted", "_adjusted"
	case half && fast:
		family, variant = "flash_fast", "_fast"
	}
	return flashKernel{kernel{family, "flash" + strconv.Itoa(dim) + "_" + layout.DType.String() + variant}, width}, true
}

func (b *Backend) attendRuns(k flashKernel, args attendArgs, t *batch, layout backend.PageLayout) {
	args.pages = b.stageBatch(t, layout)
	launch(b, k.kernel, grid{len(t.runs), args.heads, round.DivUp(args.dim, k.width)}, attentionThreads, args)
}

func (b *Backend) attendRows(args attendArgs, t *batch, layout backend.PageLayout) {
	g := grid{len(t.runs), layout.Heads * round.DivUp(args.heads/layout.Heads, headsPerBlock)}
	keys := t.longest
	if args.window > 0 {
		keys = min(keys, args.window)
	}
	// The grid changes only when the number of keys doubles, so that a graph lasts.
	g[2] = max(1, min(round.PowerOfTwo(keys)/attentionThreads, b.fill(4)/(g[0]*g[1])))
	if args.slices = g[2]; args.slices > 1 {
		args.partial = b.scratch(4 * len(t.runs) * args.heads * args.slices * (args.dim + 2))
	}
	args.pages = b.stageBatch(t, layout)
	launch(b, kernel{"decode", "attend_row_" + layout.DType.String()}, g, attentionThreads, args)
	if args.slices > 1 {
		launch(b, kernel{"decode", "join_attention"}, grid{len(t.runs), args.heads, 1}, mapThreads, args)
	}
}
