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

// Mix stores a*wa + b*wb in dst, rounding each product.
func Mix(dst, a, b []float32, wa, wb float32) {
	a, b = a[:len(dst)], b[:len(dst)]
	if kernel := active().firstTaps[1]; kernel != nil {
		kernel(dst, a, b, nil, nil, wa, wb, 0, 0, 0)
		return
	}
	for i := range dst {
		dst[i] = float32(a[i]*wa) + float32(b[i]*wb)
	}
}

// A productsKernel stores the sum of the first two to four of a*wa, b*wb, c*wc and d*wd in dst.
type productsKernel func(dst []float32, a, b, c, d, wa, wb, wc, wd *float32)

// SumProducts sets dst[i] to the sum of rows[k][i] * weights[k][i] over k, of which there is at least one. dst must not
// be empty, nor overlap a row.
func SumProducts(dst []float32, rows, weights [][]float32) {
	done := min(len(rows), 4)
	if kernel := active().products[done]; kernel != nil {
		var x, w [4]*float32
		for k := range done {
			x[k], w[k] = &rows[k][:len(dst)][0], &weights[k][:len(dst)][0]
		}
		kernel(dst, x[0], x[1], x[2], x[3], w[0], w[1], w[2], w[3])
	} else {
		Mul(dst, rows[0], weights[0])
		done = 1
	}
	for k := done; k < len(rows); k++ {
		for i, x := range rows[k][:len(dst)] {
			dst[i] += x * weights[k][i]
		}
	}
}

// A bandKernel adds to dst the products of the first few of x0 to x8 with as many vectors of w, which repeat along them.
type bandKernel func(dst []float32, w, x0, x1, x2, x3, x4, x5, x6, x7, x8 *float32)

// BandLen returns the number of channels that CorrelateBand takes.
func BandLen() int { return active().bandLen }

// CorrelateBand is Correlate for n = BandLen interleaved channels, each with its own weights: it adds to dst[i] the sum
// of weights[k*n+i%n] * x[offsets[k]+i] over k. dst is a positive multiple of n long, and does not overlap x.
func CorrelateBand(dst, x, weights []float32, offsets []int) {
	set := active()
	for len(offsets) > 0 {
		taps := min(len(offsets), 9)
		if len(offsets)%7 == 0 {
			taps = 7
		} else if set.bands[taps] == nil {
			taps = 1
		}
		var from [9]*float32
		for k, offset := range offsets[:taps] {
			from[k] = &x[offset:][:len(dst)][0]
		}
		if kernel, w := set.bands[taps], weights[:taps*set.bandLen]; kernel != nil {
			kernel(dst, &w[0], from[0], from[1], from[2], from[3], from[4], from[5], from[6], from[7], from[8])
		} else {
			for k, offset := range offsets[:taps] {
				for i, v := range x[offset:][:len(dst)] {
					dst[i] += w[k*set.bandLen+i&(set.bandLen-1)] * v
				}
			}
		}
		offsets, weights = offsets[taps:], weights[taps*set.bandLen:]
	}
}
