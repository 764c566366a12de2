package strided

import (
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/portable"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// combiners gives the element-wise form of each fold.
var combiners = [...]backend.BinaryOp{
	backend.Sum: backend.Add, backend.Prod: backend.Mul, backend.Min: backend.Minimum, backend.Max: backend.Maximum,
}

// folding describes contiguous elements, [outer, n, inner], whose middle dimension is being folded.
type folding struct {
	first           run
	outer, n, inner int
}

// at returns the elements from the given place on.
func (f *folding) at(outer, row, col int) *run {
	r := f.first
	r.offset += (outer*f.n+row)*f.inner + col
	return &r
}

func (a *arithmetic[W]) Reduce(p *pool.Pool, op backend.ReduceOp, dst, x backend.View) {
	f := folding{runOf(x), x.Shape[0], x.Shape[1], x.Shape[2]}
	if op != backend.ArgMin && op != backend.ArgMax {
		a.reduce(p, op, elements[W](dst), f)
		return
	}
	extremes := make([]W, dst.Len())
	op = op - backend.ArgMin + backend.Min
	a.reduce(p, op, extremes, f)
	a.locate(p, op, elements[int64](dst), extremes, f)
}

// reduce folds a long dimension in pieces, and then folds their results. That shares out the work and keeps sums
// accurate. The pieces depend on the shape alone, so the number of threads cannot change a result.
func (a *arithmetic[W]) reduce(p *pool.Pool, op backend.ReduceOp, dst []W, f folding) {
	if f.inner == 1 && f.n <= block {
		a.foldShortRows(p, op, dst, f)
		return
	}
	const depth = 64 // the most vectors that are folded one after another
	rows, foldPiece := depth*rowsAbreast(f.inner), a.foldColumns
	if f.inner == 1 {
		rows, foldPiece = grain, a.foldRow
	}
	pieces, tiles := round.DivUp(f.n, rows), round.DivUp(f.inner, block)
	out := dst
	if pieces > 1 {
		out = make([]W, pieces*len(dst))
	}
	tasks := f.outer * pieces * tiles
	p.Range(tasks, Share(p, tasks, min(f.n, rows)*min(f.inner, block)), func(lo, hi int, s *pool.Scratch) {
		st := newStage[W](a.wide, s)
		work := scratch[W](s, block)
		for task := lo; task < hi; task++ {
			piece, col := task/tiles, task%tiles*block
			row := piece % pieces * rows
			results := out[piece*f.inner+col:][:min(block, f.inner-col)]
			foldPiece(op, results, *f.at(piece/pieces, row, col), min(rows, f.n-row), f.inner, &st, work)
		}
	})
	if pieces > 1 {
		a.reduce(p, op, dst, folding{run{raw.Bytes(out), a.wide, 0, 1}, f.outer, pieces, f.inner})
	}
}

// foldShortRows converts a block of whole rows at a time.
func (a *arithmetic[W]) foldShortRows(p *pool.Pool, op backend.ReduceOp, dst []W, f folding) {
	p.Range(f.outer, Share(p, f.outer, f.n), func(lo, hi int, s *pool.Scratch) {
		st, rows := newStage[W](a.wide, s), block/f.n
		for row := lo; row < hi; {
			for values := st.read(f.at(row, 0, 0), min(rows, hi-row)*f.n); len(values) > 0; values = values[f.n:] {
				dst[row] = a.fold(op, values[:f.n])
				row++
			}
		}
	})
}

// foldRow folds n consecutive elements into dst[0].
func (a *arithmetic[W]) foldRow(op backend.ReduceOp, dst []W, src run, n, _ int, st *stage[W], work []W) {
	partial := work[:0]
	for ; n > 0; n, src.offset = n-block, src.offset+block {
		partial = append(partial, a.fold(op, st.read(&src, min(n, block))))
	}
	if dst[0] = partial[0]; len(partial) > 1 {
		dst[0] = a.fold(op, partial)
	}
}

// rowsAbreast returns how many short rows foldColumns takes as one long one.
func rowsAbreast(inner int) int { return max(1, 256/inner) }

// foldColumns folds n rows, which are inner elements apart, into dst.
func (a *arithmetic[W]) foldColumns(op backend.ReduceOp, dst []W, src run, n, inner int, st *stage[W], work []W) {
	width, abreast := len(dst), min(n, rowsAbreast(inner))
	st.load(work[:abreast*width], &src)
	for row := abreast; row < n; row += abreast {
		src.offset += abreast * inner
		totals := work[:min(abreast, n-row)*width]
		a.binary(combiners[op], totals, totals, st.read(&src, len(totals)))
	}
	for abreast > 1 {
		half := abreast / 2
		abreast -= half
		a.binary(combiners[op], work[:half*width], work, work[abreast*width:])
	}
	copy(dst, work)
}

// locate stores the first row in which each of the extremes stands.
func (a *arithmetic[W]) locate(p *pool.Pool, op backend.ReduceOp, dst []int64, extremes []W, f folding) {
	tiles := round.DivUp(f.inner, block)
	p.Range(f.outer*tiles, round.DivUp(grain, f.n*min(f.inner, block)), func(lo, hi int, s *pool.Scratch) {
		st := newStage[W](a.wide, s)
		for task := lo; task < hi; task++ {
			outer, col := task/tiles, task%tiles*block
			if f.inner == 1 {
				row := 0
				for found := block; found == block; row += found {
					// Folding a block is many times faster than searching it.
					values := st.read(f.at(outer, row, 0), min(block, f.n-row))
					if x := a.fold(op, values); x == extremes[outer] || portable.IsNaN(x) {
						found = portable.Index(values, x)
					}
				}
				dst[outer] = int64(row)
				continue
			}
			rows, wanted := dst[outer*f.inner+col:], extremes[outer*f.inner+col:]
			for row := f.n - 1; row >= 0; row-- {
				for i, x := range st.read(f.at(outer, row, col), min(block, f.inner-col)) {
					if x == wanted[i] || portable.IsNaN(x) {
						rows[i] = int64(row)
					}
				}
			}
		}
	})
}
