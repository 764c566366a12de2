package cuda

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// Sizes that the kernels fix.
const (
	attentionThreads = 128
	maxRunRows       = 64
	maxFlashDim      = 128
	maxHeadDim       = 512
	headsPerBlock    = 4
)

// minFlashRows is the number of queries from which reading the keys once for all outweighs a mostly empty tile.
const minFlashRows = 5

type ropeArgs struct {
	dst, x, cos, sin                              driver.Ptr
	count, tokens, heads, dim, pairs, interleaved int
}

// RoPE implements backend.Fused.
func (b *Backend) RoPE(dst, x, cos, sin backend.View, interleaved bool) {
	defer b.begin("RoPE").end()
	shape := x.Shape[len(x.Shape)-3:]
	launchEach(b, kernel{"rope", "rope"}, x.Len(), ropeArgs{
		address(dst), address(x), address(cos), address(sin),
		x.Len(), shape[0], shape[1], shape[2], cos.Shape[1], flag(interleaved),
	})
}

// PageSize implements backend.Fused. kernels/pages.cuh describes the layout.
func (*Backend) PageSize(l backend.PageLayout) int {
	rows, padded := 2*l.Heads*backend.PageTokens, round.Up(l.HeadDim, 8)
	if l.DType == dtype.Q8_0 {
		return rows * (padded + dtype.F32.Bytes(1))
	}
	return l.DType.Bytes(rows * padded)
}

// run is consecutive rows of one sequence.
type run struct{ row, rows, position, length, pageZero, biasRow, horizon int }

type pagesArgs struct {
	runs, table          driver.Ptr
	dtype, heads, chunks int
}

// batch is the tables with which kernels find the rows and pages of some spans.
type batch struct {
	runs     []run
	pages    []uint64
	mostRows int // of a run
	longest  int // of a sequence
}

// newBatch cuts each span into runs of as many rows as runRows says, and leaves it out if that is zero.
func newBatch(spans []backend.Span, bias backend.View, runRows func(backend.Span) int) *batch {
	t, row := new(batch), 0
	for _, s := range spans {
		if step := runRows(s); step > 0 {
			for i := 0; i < s.Rows; i += step {
				r := run{row + i, min(step, s.Rows-i), s.Len - s.Rows + i, s.Len, len(t.pages) - s.FirstPage, 0, 0}
				if s.Bidirectional {
					r.horizon = s.Len
				}
				if bias.Buf != nil {
					r.biasRow = s.Index*bias.Strides[0] + i*bias.Strides[2]
				}
				t.runs = append(t.runs, r)
			}
			for _, page := range s.Pages {
				t.pages = append(t.pages, page.Addr)
			}
			t.mostRows, t.longest = max(t.mostRows, min(step, s.Rows)), max(t.longest, s.Len)
		}
		row += s.Rows
	}
	return t
}

// stageBatch pads the table of pages to a power of two, so that later tables seldom move as sequences grow.
func (b *Backend) stageBatch(t *batch, l backend.PageLayout) pagesArgs {
	runs := raw.Bytes(t.runs)
	data := make([]byte, len(runs)+8*powerOfTwo(max(16, len(t.pages))))
	copy(data[copy(data, runs):], raw.Bytes(t.pages))
	addr := b.stage(data)
	return pagesArgs{addr, addr + driver.Ptr(len(runs)), int(l.DType), l.Heads, round.DivUp(l.HeadDim, 8)}
}

// powerOfTwo rounds a positive number up to one.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

type storeArgs struct {
	k, v  driver.Ptr
	pages pagesArgs
	dim   int
}

// StoreKV implements backend.Fused.
func (b *Backend) StoreKV(k, v backend.View, layout backend.PageLayout, spans []backend.Span) {
	defer b.begin("StoreKV").end()
	t := newBatch(spans, backend.View{}, func(backend.Span) int { return maxRunRows })
	g := grid{len(t.runs), t.mostRows, round.DivUp(layout.Heads*round.Up(layout.HeadDim, 8), mapThreads)}
	launch(b, kernel{"decode", "store_kv"}, g, mapThreads, storeArgs{address(k), address(v), b.stageBatch(t, layout), layout.HeadDim})
}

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
	suitsFlash := func(s backend.Span) bool { return s.Rows >= minFlashRows && layout.HeadDim <= maxFlashDim }
	if t := newBatch(spans, o.Bias, func(s backend.Span) int { return maxRunRows * flag(suitsFlash(s)) }); len(t.runs) > 0 {
		b.attendRuns(args, t, layout)
	}
	if t := newBatch(spans, o.Bias, func(s backend.Span) int { return flag(!suitsFlash(s)) }); len(t.runs) > 0 {
		b.attendRows(args, t, layout)
	}
}

func (b *Backend) attendRuns(args attendArgs, t *batch, layout backend.PageLayout) {
	module, name := "flash", fmt.Sprintf("flash%d_%v", max(32, powerOfTwo(args.dim)), layout.DType)
	if layout.DType == dtype.Q8_0 {
		module = "flash_q8_0"
	} else if args.adjusted != 0 {
		module, name = "flash_adjusted", name+"_adjusted"
	}
	args.pages = b.stageBatch(t, layout)
	launch(b, kernel{module, name}, grid{len(t.runs), args.heads, 1}, attentionThreads, args)
}

func (b *Backend) attendRows(args attendArgs, t *batch, layout backend.PageLayout) {
	g := grid{len(t.runs), layout.Heads * round.DivUp(args.heads/layout.Heads, headsPerBlock)}
	keys := t.longest
	if args.window > 0 {
		keys = min(keys, args.window)
	}
	// The grid changes only when the number of keys doubles, so that a graph lasts.
	g[2] = max(1, min(powerOfTwo(keys)/attentionThreads, b.fill(4)/(g[0]*g[1])))
	if args.slices = g[2]; args.slices > 1 {
		args.partial = b.scratch(4 * len(t.runs) * args.heads * args.slices * (args.dim + 2))
	}
	args.pages = b.stageBatch(t, layout)
	launch(b, kernel{"decode", "attend_row_" + layout.DType.String()}, g, attentionThreads, args)
	if args.slices > 1 {
		launch(b, kernel{"decode", "join_attention"}, grid{len(t.runs), args.heads, 1}, mapThreads, args)
	}
}
