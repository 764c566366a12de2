package gemm

import (
	"unsafe"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

const (
	// DotStep divides the length of the rows that Dot takes.
	DotStep = 8

	mostDotTokens = 6 // the most rows of x that any set takes in one pass over the weights

	cacheLine = 64
)

// A dotKernel stores, for a fixed number of rows of x, the dot products of each with four rows of weights. It may
// prefetch from ahead bytes past each, by aheadStep bytes for each cache line that it reads. Strides are in bytes.
type dotKernel func(out *[4]float32, x *float32, xStride int, w *byte, wStride, k, ahead, aheadStep int)

// Dot sets c, [m, n], to x·wᵀ, where x is [m, k] and w is [n, k]. It packs nothing, and so suits a small m.
func Dot(c, x Matrix, w Packed, m, n, k int, s *pool.Scratch) {
	_, _ = x.Row(m-1, k), w.Data[(n-1)*w.Stride+w.DType.Bytes(k)-1]
	set := sets.Active()
	kernels := set.dots[w.DType]
	defer s.Rewind(s.Mark())
	out := (*[mostDotTokens][4]float32)(unsafe.Pointer(&s.Floats(4 * mostDotTokens)[0]))
	passes := round.DivUp(m, len(kernels))

	// One pass prefetches just ahead of itself. Several find the rows in cache, and share out fetching the next.
	ahead, step := set.prefetchDistance, cacheLine
	if passes > 1 {
		ahead, step = w.Stride, (cacheLine+passes-1)/passes
	}

	// four computes rows first, first+gap, first+2*gap and first+3*gap.
	four := func(first, gap int) {
		for pass, token := 0, 0; pass < passes; pass++ {
			tokens := (m - token) / (passes - pass)
			kernels[tokens-1](&out[0], &x.Data[token*x.Stride], 4*x.Stride, &w.Data[first*w.Stride], gap*w.Stride, k,
				ahead+pass*w.Stride/passes, step)
			for _, sums := range out[:tokens] {
				dst := c.Data[token*c.Stride+first:]
				dst[0], dst[gap], dst[2*gap], dst[3*gap] = sums[0], sums[1], sums[2], sums[3]
				token++
			}
		}
	}
	// Memory is fastest when it is read in a few long, distant streams.
	quarter := n / 4
	for row := range quarter {
		four(row, quarter)
	}
	for row := 4 * quarter; row < n; row++ {
		four(row, 0)
	}
}

func portableDots(d dtype.DType) []dotKernel {
	kernels := make([]dotKernel, mostDotTokens)
	for i := range kernels {
		kernels[i] = func(out *[4]float32, x *float32, xStride int, w *byte, wStride, k, _, _ int) {
			dotGo(d, unsafe.Slice(out, i+1), x, xStride, w, wStride, k)
		}
	}
	return kernels
}

func dotGo(d dtype.DType, out [][4]float32, x *float32, xStride int, w *byte, wStride, k int) {
	var buffer [256]float32
	clear(out)
	for row := range 4 {
		for lo := 0; lo < k; lo += len(buffer) {
			weights := widen(buffer[:min(len(buffer), k-lo)], d, offset(w, row*wStride+d.Bytes(lo)))
			for token := range out {
				xs := unsafe.Slice(offset(x, token*xStride), k)[lo:]
				if d == Pairs {
					for i, pair := range weights {
						out[token][row] = addPair(out[token][row], pair, xs[i])
					}
					continue
				}
				var s0, s1, s2, s3 float32
				for i := 0; i < len(weights); i += 4 {
					a, b := (*[4]float32)(weights[i:]), (*[4]float32)(xs[i:])
					s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
				}
				out[token][row] += (s0 + s1) + (s2 + s3)
			}
		}
	}
}
