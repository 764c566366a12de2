package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// A winograd is a 3×3 convolution by Winograd's F(2×2, 3×3). It computes a patch of 2×2 pixels from a window of 4×4 in
// sixteen products instead of thirty-six. Larger patches would save more, but round worse than a plain sum does.
type winograd struct {
	*planar
	windows planar          // has a pixel for each patch
	weights [16]gemm.Matrix // for each point of the transform, as panels
}

// suitsWinograd reports whether the products that it saves outweigh the transforms. The batch has no say, so that it
// does not change a result.
func (c *planar) suitsWinograd() bool {
	plain := c.kernel == [2]int{3, 3} && c.Stride == [2]int{1, 1} && c.Dilation == [2]int{1, 1} && c.Groups == 1
	return plain && min(c.in, c.out) >= 32 && 2*c.outSize[0]*c.outSize[1] >= c.in
}

func (b *Backend) winograd(c *planar, images int) {
	w := &winograd{planar: c, windows: *c}
	w.windows.kernel, w.windows.Stride = [2]int{4, 4}, [2]int{2, 2}
	w.windows.outSize = [2]int{round.DivUp(c.outSize[0], 2), round.DivUp(c.outSize[1], 2)}

	panels, panelSize := round.DivUp(c.out, gemm.PanelWidth), c.in*gemm.PanelWidth
	buf := b.AllocPooled(4 * len(w.weights) * panels * panelSize)
	defer b.Free(buf)
	for point := range w.weights {
		w.weights[point] = gemm.Matrix{Data: raw.As[float32](buf.Host)[point*panels*panelSize:], Stride: panelSize}
	}
	b.pool.Run(panels, w.transformWeights)

	// A task has enough patches to repay reading all the weights.
	patches := images * w.windows.outSize[0] * w.windows.outSize[1]
	tasks := round.Up(round.DivUp(patches, max(24, min(c.in/2, 72))), b.Threads())
	b.pool.Range(patches, round.Up(round.DivUp(patches, tasks), gemm.TileRows), w.convolve)
}

func (w *winograd) transformWeights(panel int, s *pool.Scratch) {
	first, size := panel*gemm.PanelWidth, w.in*gemm.PanelWidth
	taps := gemm.Matrix{Data: s.Floats(9 * size), Stride: 9 * size}
	gemm.PackTransposed(taps, w.weight.From(first, 0).Pack(), min(gemm.PanelWidth, w.out-first), 9*w.in)
	top, middle, bottom := taps.Data[:3*size], taps.Data[3*size:6*size], taps.Data[6*size:]
	rows := [4][]float32{top, s.Floats(3 * size), s.Floats(3 * size), bottom}
	halfSums(rows[1], rows[2], top, middle, bottom)
	for i, row := range rows {
		point := func(j int) []float32 { return w.weights[4*i+j].Row(panel, size) }
		copy(point(0), row)
		halfSums(point(1), point(2), row[:size], row[size:], row[2*size:])
		copy(point(3), row[2*size:])
	}
}

// halfSums stores (a+b+c)/2 and (a-b+c)/2.
func halfSums(plus, minus, a, b, c []float32) {
	vec.Add(minus, a, c)
	vec.Mix(plus, minus, b, 0.5, 0.5)
	vec.Mix(minus, minus, b, 0.5, -0.5)
}

// convolve computes the patches in [lo, hi).
func (w *winograd) convolve(lo, hi int, s *pool.Scratch) {
	count, inputs := hi-lo, w.transformWindows(lo, hi, s)
	for first := 0; first < w.out; first += 4 * gemm.PanelWidth {
		mark, channels := s.Mark(), min(4*gemm.PanelWidth, w.out-first)
		var sums [16][]float32
		for point := range sums {
			var bias gemm.Matrix
			if point == 5 { // the one that counts once towards each pixel
				bias = gemm.Matrix{Data: w.bias}.From(0, first)
			}
			sums[point] = s.Floats(count * channels)
			weights := w.weights[point].From(first/gemm.PanelWidth, 0).Pack()
			gemm.Multiply(gemm.Matrix{Data: sums[point], Stride: channels}, inputs[point], weights, bias, count, channels, w.in)
		}
		for j := range 4 {
			foldSums(sums[j], sums[4+j], sums[8+j], sums[12+j])
		}
		for i := range 2 {
			foldSums(sums[4*i], sums[4*i+1], sums[4*i+2], sums[4*i+3])
			for j := range 2 {
				w.store(gemm.Matrix{Data: sums[4*i+j], Stride: channels}, lo, hi, i, j, first)
			}
		}
		s.Rewind(mark)
	}
}

// transformWindows returns a matrix for each point of the transform, with a row for each patch in [lo, hi).
func (w *winograd) transformWindows(lo, hi int, s *pool.Scratch) (points [16]gemm.Matrix) {
	for i := range points { // The gap keeps them out of each other's cache sets.
		points[i] = gemm.Matrix{Data: s.Floats((hi-lo)*w.in + gemm.PanelWidth), Stride: w.in}
	}
	window, rows := s.Floats(16*w.in), gemm.Matrix{Data: s.Floats(16 * w.in), Stride: 4 * w.in}
	for patch := range hi - lo {
		w.windows.gather(window, lo+patch, 0, 0)
		spreadTerms(window, 4*w.in, func(i int) []float32 { return rows.Row(i, 4*w.in) })
		for i := range 4 {
			spreadTerms(rows.Row(i, 4*w.in), w.in, func(j int) []float32 { return points[4*i+j].Row(patch, w.in) })
		}
	}
	return points
}

// spreadTerms transforms four runs of n inputs along one axis.
func spreadTerms(x []float32, n int, point func(int) []float32) {
	vec.Sub(point(0), x, x[2*n:])
	vec.Add(point(1), x[n:], x[2*n:])
	vec.Sub(point(2), x[2*n:], x[n:])
	vec.Sub(point(3), x[n:], x[3*n:])
}

// foldSums turns the four sums along one axis into two results, which take the places of the first two.
func foldSums(a, b, c, d []float32) {
	vec.Add(a, a, b)
	vec.Add(a, a, c)
	vec.Sub(b, b, c)
	vec.Sub(b, b, d)
}

// store finishes the pixel at (i, j) in each of the patches in [lo, hi), for the channels from first on.
func (w *winograd) store(sums gemm.Matrix, lo, hi, i, j, first int) {
	down, across := w.windows.outSize[0], w.windows.outSize[1]
	for patch := lo; patch < hi; patch++ {
		line := patch / across
		if y, x := line%down*2+i, patch%across*2+j; y < w.outSize[0] && x < w.outSize[1] {
			pixel := (line/down*w.outSize[0]+y)*w.outSize[1] + x
			dst, residual := w.dst.From(pixel, first), w.residual.From(pixel, first)
			w.finish(dst.Row(0, sums.Stride), sums.Row(patch-lo, sums.Stride), residual.Data)
		}
	}
}
