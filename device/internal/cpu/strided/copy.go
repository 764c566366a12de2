package strided

import (
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
)

// Copy is backend.Backend's Copy, for types that are not quantised.
func Copy(p *pool.Pool, dst, src backend.View) {
	w := newWalk(dst, src)
	if dst.DType != src.DType {
		For(src.DType).cast(p, w)
		return
	}
	switch dst.DType.Bytes(1) {
	case 1:
		move[uint8](p, w)
	case 2:
		move[uint16](p, w)
	case 4:
		move[float32](p, w)
	default:
		move[uint64](p, w)
	}
}

func (a *arithmetic[W]) cast(p *pool.Pool, w *walk) {
	p.Range(w.len, Share(p, w.len, 1), func(lo, hi int, s *pool.Scratch) {
		st := newStage[W](a.wide, s)
		w.each(lo, hi, block, func(runs *[3]run, n int) {
			if dst, src := &runs[0], &runs[1]; st.isDirect(dst) {
				st.load(st.slot(dst, n), src)
			} else {
				st.store(dst, st.read(src, n))
			}
		})
	})
}

// move copies elements as bits of their size.
func move[T stored](p *pool.Pool, w *walk) {
	if cross := w.crossDimension(); cross > 0 {
		transpose[T](p, w, cross)
		return
	}
	// When two outer dimensions change places, one side jumps between runs. Keeping the shorter dimension inside
	// makes those jumps a few streams, which the processor can follow.
	if d := w.dims; len(d) > 2 && d[2].size < d[1].size && d[2].strides[1] == d[0].span()[1] {
		d[1], d[2] = d[2], d[1]
	}
	dst, src := raw.As[T](w.first[0].memory), raw.As[T](w.first[1].memory)
	p.Range(w.len, Share(p, w.len, 1), func(lo, hi int, _ *pool.Scratch) {
		// Go copies megabytes past the cache, where the next operation would not find them, so the runs stay shorter.
		w.each(lo, hi, grain, func(runs *[3]run, n int) {
			switch to, from := &runs[0], &runs[1]; {
			case to.stride != 1:
				for i := range n {
					dst[to.offset+i*to.stride] = src[from.offset+i*from.stride]
				}
			case from.stride == 1:
				copy(dst[to.offset:][:n], src[from.offset:])
			case from.stride == 0:
				fill(dst[to.offset:][:n], src[from.offset])
			default:
				gather[T](dst[to.offset:][:n], from)
			}
		})
	})
}
