package strided

import (
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
)

// Where is backend.Indexing's Where, for elements of T's size.
func Where[T uint8 | uint16 | uint32 | uint64](p *pool.Pool, dst, cond, a, b backend.View) {
	w := newWalk(cond, a, b)
	flags, ifTrue, ifFalse, all := cond.Buf.Host, raw.As[T](a.Buf.Host), raw.As[T](b.Buf.Host), raw.As[T](dst.Buf.Host)
	p.Range(w.len, grain, func(lo, hi int, _ *pool.Scratch) {
		out := all[dst.Offset+lo:]
		w.each(lo, hi, grain, func(runs *[3]run, n int) {
			choose(out[:n], flags, ifTrue, ifFalse, runs)
			out = out[n:]
		})
	})
}

// choose masks instead of branching, because the conditions may follow no pattern.
func choose[T uint8 | uint16 | uint32 | uint64](out []T, flags []byte, a, b []T, runs *[3]run) {
	f, i, j := runs[0].offset, runs[1].offset, runs[2].offset
	df, di, dj := runs[0].stride, runs[1].stride, runs[2].stride
	for n := range out {
		mask := T(-int64(flags[f]) >> 63)
		out[n] = b[j] ^ (a[i]^b[j])&mask
		f, i, j = f+df, i+di, j+dj
	}
}
