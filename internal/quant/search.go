package quant

import "math"

// A grid is the set of values step·q - offset, for the levels q of a format.
type grid struct{ step, offset float32 }

// centered returns Q6_K's grid, on which level 32 is zero.
func centered(step float32) grid { return grid{step, 32 * step} }

func (g grid) times(scale, minimum uint8) grid {
	return grid{g.step * float32(scale), g.offset * float32(minimum)}
}

// rounding returns the terms with which floor(x·inverse + shift) is the level nearest to x.
func (g grid) rounding() (inverse, shift float32) {
	inverse = reciprocal(g.step)
	return inverse, g.offset*inverse + 0.5
}

// A group is up to 32 elements that share a grid. The search minimises their weighted squared error, in which large
// elements count for more: a model suffers more from a clipped outlier than plain squared error suggests.
type group struct {
	x, w [32]float32
	n    int
	top  int32   // the highest level
	sumW float32 // Σw
}

func (g *group) load(xs []float32, top int32) {
	g.n, g.top, g.sumW = copy(g.x[:], xs), top, 0
	var squares float32
	for _, x := range xs {
		squares += x * x
	}
	rms := float32(math.Sqrt(float64(squares) / float64(g.n)))
	for i, x := range xs {
		g.w[i] = rms + abs(x)
		g.sumW += g.w[i]
	}
}

// residuals are sums over a group of its levels q and errors e on some grid.
type residuals struct{ wq, wqq, we, wqe, wee float32 }

func (g *group) round(on grid) (r residuals) {
	inverse, shift := on.rounding()
	for i, x := range g.x[:g.n] {
		q := float32(floorWithin(x*inverse+shift, g.top))
		e := x + on.offset - on.step*q
		wq, we := g.w[i]*q, g.w[i]*e
		r = residuals{r.wq + wq, r.wqq + wq*q, r.we + we, r.wqe + wq*e, r.wee + we*e}
	}
	return r
}

// fit returns a good grid with an offset of at least zero. It rounds to several grids that nearly span the group,
// and moves each to the least-squares optimum for the levels that it gave.
func (g *group) fit() (best grid) {
	low, high := bounds(g.x[:g.n])
	low = min(low, 0)
	best, least := grid{0, -low}, float32(math.Inf(1))
	// How many steps the lowest and highest elements lie beyond the ends of the grid.
	for _, beyond := range [...][2]float32{{0, 0}, {.3, .3}, {-.3, -.3}, {.3, -.3}, {-.3, .3}, {0, .5}, {.5, 0}, {0, -.6}, {-.6, 0}} {
		step := (high - low) / (float32(g.top) + beyond[0] + beyond[1])
		trial := grid{step, max(0, -low-beyond[0]*step)}
		r := g.round(trial)
		// The best correction is slope·q + lift; where that would make the offset negative, the offset stays.
		var slope, lift float32
		if det := g.sumW*r.wqq - r.wq*r.wq; det > 1e-4*g.sumW*r.wqq {
			slope, lift = (g.sumW*r.wqe-r.wq*r.we)/det, (r.wqq*r.we-r.wq*r.wqe)/det
		}
		if lift > trial.offset {
			slope, lift = r.wqe/r.wqq, 0
		}
		if loss := r.wee - slope*r.wqe - lift*r.we; loss < least {
			best, least = grid{step + slope, trial.offset - lift}, loss
		}
	}
	return best
}

// snap returns the 6-bit multiples of unit that do best among the four around ideal.
func (g *group) snap(ideal, unit grid) (scale, minimum uint8) {
	s := uint8(floorWithin(ideal.step*reciprocal(unit.step), 62))
	m := uint8(floorWithin(ideal.offset*reciprocal(unit.offset), 62))
	least := float32(math.Inf(1))
	for _, trial := range [...][2]uint8{{s, m}, {s + 1, m}, {s, m + 1}, {s + 1, m + 1}} {
		if loss := g.round(unit.times(trial[0], trial[1])).wee; loss < least {
			scale, minimum, least = trial[0], trial[1], loss
		}
	}
	return scale, minimum
}

// bestMultiple returns the 8-bit multiple of d that makes the best step for a centred grid, among those that put
// the element of largest magnitude near the lowest level.
func (g *group) bestMultiple(d float32) (scale int8) {
	ideal := extreme(g.x[:g.n]) / -32 * reciprocal(d)
	sign, base := int32(1), floorWithin(abs(ideal), 128)
	if ideal < 0 {
		sign = -1
	}
	least := float32(math.Inf(1))
	for magnitude := max(base-1, 0); magnitude <= base+6; magnitude++ {
		trial := int8(min(max(sign*magnitude, -128), 127))
		if loss := g.round(centered(d * float32(trial))).wee; loss < least {
			scale, least = trial, loss
		}
	}
	return scale
}
