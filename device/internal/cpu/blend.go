package cpu

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/strided"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
)

// Blend implements backend.Images.
func (b *Backend) Blend(dst, x, indices, weights backend.View) {
	rows, inner := dst.Rows()
	m, n, taps := dst.Shape[1], x.Shape[1], indices.Shape[1]
	out, in, names, factors := floats(dst), floats(x), raw.As[int64](bytesOf(indices)), floats(weights)
	b.pool.Range(rows, strided.Share(b.pool, rows, inner*taps), func(lo, hi int, s *pool.Scratch) {
		offsets, kept := make([]int, 0, taps), s.Floats(taps)
		for row := lo; row < hi; row++ {
			first := row % m * taps
			offsets = offsets[:0]
			for tap, index := range names[first:][:taps] {
				if uint64(index) >= uint64(n) {
					continue
				}
				if factors != nil {
					kept[len(offsets)] = factors[first+tap]
				}
				offsets = append(offsets, int(index)*inner)
			}
			if result, source := out[row*inner:][:inner], in[row/m*n*inner:]; factors == nil {
				blendMaximum(result, source, offsets)
			} else {
				blendSum(result, source, kept[:len(offsets)], offsets)
			}
		}
	})
}

func blendSum(dst, x, weights []float32, offsets []int) {
	const worthVectors = 8
	if len(dst) >= worthVectors && len(offsets) > 0 {
		vec.Correlate(dst, x, weights, offsets, 0)
		return
	}
	for i := range dst {
		var sum float32
		for tap, offset := range offsets {
			sum += float32(weights[tap] * x[offset+i])
		}
		dst[i] = sum
	}
}

func blendMaximum(dst, x []float32, offsets []int) {
	if len(offsets) == 0 {
		vec.Fill(dst, float32(math.Inf(-1)))
		return
	}
	vec.Binary(backend.Maximum, dst, x[offsets[0]:], x[offsets[len(offsets)-1]:])
	for tap := 1; tap < len(offsets)-1; tap++ {
		vec.Binary(backend.Maximum, dst, dst, x[offsets[tap]:])
	}
}
