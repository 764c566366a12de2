package cuda

import (
	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// PageSize implements backend.Fused. kernels/pages.cuh describes the layout.
func (*Backend) PageSize(l backend.PageLayout) int {
	rows, padded := 2*l.Heads*backend.PageTokens, round.Up(l.HeadDim, 8)
	if l.DType == dtype.Q8_0 {
		return rows * (padded + dtype.F32.Bytes(1))
	}
	return l.DType.Bytes(rows * padded)
}

// AllocPage implements backend.Fused.
func (b *Backend) AllocPage(l backend.PageLayout) *backend.Buffer {
	return b.alloc(forPages, b.PageSize(l))
}

type copyPageArgs struct {
	pages driver.Ptr
	size  int
}

// copyPage passes the addresses as data, so that the step in which a sequence parts from a shared prefix repeats.
func (b *Backend) copyPage(dst, src driver.Ptr, size int) {
	pages := b.stage(raw.Bytes([]uint64{uint64(dst), uint64(src)}))
	launchEach(b, kernel{"store", "copy_page"}, size/16, copyPageArgs{pages, size})
}

// run is consecutive rows of one sequence.
type run struct{ row, rows, position, length, pageZero, biasRow, horizon int }

type pagesArgs struct {
	runs, table          driver.Ptr
	dtype, heads, chunks int
}

func newPagesArgs(runs, table driver.Ptr, l backend.PageLayout) pagesArgs {
	return pagesArgs{runs, table, int(l.DType), l.Heads, round.DivUp(l.HeadDim, 8)}
}

// batch is the tables with which kernels find the rows and pages of some spans.
type batch struct {
	runs    []run
	pages   []uint64
	longest int // of a sequence
}

// newBatch cuts each span into runs of as many rows as runRows says, and leaves it out if that is zero. The batch lasts
// until the next.
func (b *Backend) newBatch(spans []backend.Span, bias backend.View, runRows func(backend.Span) int) *batch {
	runs, pages, longest, row := b.batch.runs[:0], b.batch.pages[:0], 0, 0
	for _, s := range spans {
		if step := runRows(s); step > 0 {
			for i := 0; i < s.Rows; i += step {
				r := run{row + i, min(step, s.Rows-i), s.Len - s.Rows + i, s.Len, len(pages) - s.FirstPage, 0, 0}
				if s.Bidirectional {
					r.horizon = s.Len
				}
				if bias.Buf != nil {
					r.biasRow = s.Index*bias.Strides[0] + i*bias.Strides[2]
				}
				runs = append(runs, r)
			}
			pages = append(pages, s.Addresses...)
			longest = max(longest, s.Len)
		}
		row += s.Rows
	}
	b.batch = batch{runs, pages, longest}
	return &b.batch
}

// padRows adds empty runs to those of one row each, up to a number that many steps share.
func (t *batch) padRows() { t.padTo(round.PowerOfTwo(len(t.runs))) }

// padRuns does the same for long runs, in a batch of the given rows. Each sequence adds at most one that is not full.
func (t *batch) padRuns(rows int) {
	const sequences = 8
	full := rows / maxRunRows
	t.padTo(full + round.Up(max(1, len(t.runs)-full), sequences))
}

func (t *batch) padTo(runs int) { t.runs = append(t.runs, make([]run, runs-len(t.runs))...) }

func (b *Backend) stageBatch(t *batch, l backend.PageLayout) pagesArgs {
	runs, table := b.stageLists(raw.Bytes(t.runs), raw.Bytes(t.pages), func(offset int) {
		for i := range t.runs {
			t.runs[i].pageZero += offset / 8
		}
	})
	return newPagesArgs(runs, table, l)
}

type storeArgs struct {
	keys, queries  ropeArgs
	values, places driver.Ptr
	pages          pagesArgs
}

// StoreKV implements backend.Fused.
func (b *Backend) StoreKV(k, v backend.View, layout backend.PageLayout, spans []backend.Span) {
	defer b.begin("StoreKV").end()
	places := b.batch.pages[:0] // the page and the position of each row
	for _, s := range spans {
		for position := s.Len - s.Rows; position < s.Len; position++ {
			places = append(places, s.Addresses[position/backend.PageTokens-s.FirstPage], uint64(position))
		}
	}
	b.batch.pages = places
	rows := k.Shape[0]
	args := storeArgs{
		keys:   ropeArgs{x: address(k), count: k.Len(), tokens: rows, heads: layout.Heads, dim: layout.HeadDim},
		values: address(v), places: b.stage(raw.Bytes(places)), pages: newPagesArgs(0, 0, layout),
	}
	b.takeRotations(&args)
	elements := layout.Heads*round.Up(layout.HeadDim, 8) + args.queries.count/rows
	launch(b, kernel{"store", "store_kv"}, grid{rows, round.DivUp(elements, mapThreads), 1}, mapThreads, args)
}
