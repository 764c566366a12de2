package vec

// A tapsKernel adds the first one to four of a*wa, b*wb, c*wc and d*wd to a sum, in that order, and stores it in dst.
type tapsKernel func(dst []float32, a, b, c, d []float32, wa, wb, wc, wd, bias float32)

// Correlate sets dst[i] to bias plus the sum of weights[k] * x[offsets[k]+i] over k, of which there is at least one. It
// rounds each product and adds them in order, so every instruction set gives the same bits. dst must not overlap x.
func Correlate(dst, x, weights []float32, offsets []int, bias float32) {
	kernels := active()
	if kernels.firstTaps[0] == nil {
		Fill(dst, bias)
		for k, w := range weights {
			for i, v := range x[offsets[k]:][:len(dst)] {
				dst[i] += float32(w * v)
			}
		}
		return
	}
	// The first pass takes the odd taps, so that the others take four each.
	n := (len(weights)-1)%4 + 1
	kernel := kernels.firstTaps[n-1]
	for k := 0; k < len(weights); k, n, kernel = k+n, 4, kernels.moreTaps {
		var from [4][]float32
		var w [4]float32
		for i := range n {
			from[i], w[i] = x[offsets[k+i]:][:len(dst)], weights[k+i]
		}
		kernel(dst, from[0], from[1], from[2], from[3], w[0], w[1], w[2], w[3], bias)
	}
}
