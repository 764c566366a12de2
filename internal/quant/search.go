package quant

import (
	"math"
	"slices"
)

// The conversions to float32 in this file keep products from being fused, so that every processor gives the same bits.

// lanes holds a number for each of the eight groups that are searched side by side.
type lanes [8]float32

var infinite = lanes(slices.Repeat([]float32{math.MaxFloat32}, 8))

// grids gives each group the values step·q - offset, for the levels q of a format. The level nearest to x is
// floor(x·inverse + shift).
type grids struct{ step, offset, inverse, shift lanes }

func (on *grids) set(g int, step, offset float32) {
	inverse := reciprocal(step)
	on.step[g], on.offset[g], on.inverse[g], on.shift[g] = step, offset, inverse, float32(offset*inverse)+0.5
}

func (on *grids) level(g int, x float32, top int32) int32 {
	return floorWithin(float32(x*on.inverse[g])+on.shift[g], top)
}

// unevenLevel is level for the values step·IQ4NLValues[q].
func (on *grids) unevenLevel(g int, x float32) uint8 {
	return nearestIQ4NL[floorWithin(float32(2*x*on.inverse[g])+256, 511)]
}

// A batch is eight groups of up to 32 elements. The search minimises their weighted squared error, in which large
// elements count for more: a model suffers more from a clipped outlier than plain squared error suggests.
type batch struct {
	x, w   [32]lanes
	n      int   // elements in a group
	top    int32 // the highest level
	uneven bool  // whether the levels are IQ4NLValues

	low, high, sumW lanes
}

func (b *batch) load(src []float32, top int32) {
	b.n, b.top = len(src)/8, top
	for g := range 8 {
		xs := src[g*b.n:][:b.n]
		var squares, magnitudes float32
		for _, x := range xs {
			squares, magnitudes = squares+float32(x*x), magnitudes+abs(x)
		}
		rms := float32(math.Sqrt(float64(squares / float32(b.n))))
		for i, x := range xs {
			b.x[i][g], b.w[i][g] = x, rms+abs(x)
		}
		b.low[g], b.high[g] = bounds(xs)
		b.sumW[g] = magnitudes + float32(rms*float32(b.n))
	}
}

// residuals are weighted sums of the levels q and the errors e on some grids.
type residuals struct{ wq, wqq, we, wqe, wee lanes }

// round rounds every element to its group's grid.
func (b *batch) round(r *residuals, on *grids) {
	for g := range 8 {
		var sumQ, sumQQ, sumE, sumQE, sumEE float32
		for i := range b.x[:b.n] {
			x, w := b.x[i][g], b.w[i][g]
			q := float32(on.level(g, x, b.top))
			if b.uneven {
				q = float32(IQ4NLValues[on.unevenLevel(g, x)])
			}
			e := x + on.offset[g] - float32(on.step[g]*q)
			wq, we := float32(w*q), float32(w*e)
			sumQ, sumQQ, sumQE = sumQ+wq, sumQQ+float32(wq*q), sumQE+float32(wq*e)
			sumE, sumEE = sumE+we, sumEE+float32(we*e)
		}
		r.wq[g], r.wqq[g], r.we[g], r.wqe[g], r.wee[g] = sumQ, sumQQ, sumE, sumQE, sumEE
	}
}

// overhangs say, for each grid that fit tries, how many steps a group's lowest and highest elements lie beyond its ends.
// The assembly reads this table, and relies on its length.
var overhangs = [...][2]float32{{0, 0}, {.3, .3}, {-.3, -.3}, {.3, -.3}, {-.3, .3}, {0, .5}, {.5, 0}, {0, -.6}, {-.6, 0}}

// fit returns good steps, and offsets of at least zero. It rounds to several grids that nearly span each group, and
// moves each to the least-squares optimum for the levels that it gave.
func (b *batch) fit() (steps, offsets lanes) {
	var trial grids
	var r residuals
	least := infinite
	for _, overhang := range overhangs {
		perStep := 1 / (float32(b.top) + overhang[0] + overhang[1])
		for g := range 8 {
			low := min(b.low[g], 0)
			step := (b.high[g] - low) * perStep
			trial.set(g, step, max(0, -low-float32(overhang[0]*step)))
		}
		b.round(&r, &trial)
		for g := range 8 {
			// The best correction is slope·q + lift; where that would make the offset negative, the offset stays.
			var slope, lift float32
			det := float32(b.sumW[g]*r.wqq[g]) - float32(r.wq[g]*r.wq[g])
			if det > 1e-4*b.sumW[g]*r.wqq[g] {
				slope = (float32(b.sumW[g]*r.wqe[g]) - float32(r.wq[g]*r.we[g])) / det
				lift = (float32(r.wqq[g]*r.we[g]) - float32(r.wq[g]*r.wqe[g])) / det
			}
			if lift > trial.offset[g] {
				slope, lift = r.wqe[g]/r.wqq[g], 0
			}
			loss := r.wee[g] - float32(slope*r.wqe[g]) - float32(lift*r.we[g])
			if loss < least[g] {
				steps[g], offsets[g], least[g] = trial.step[g]+slope, trial.offset[g]-lift, loss
			}
		}
	}
	return steps, offsets
}

// choose tries several grids for each group, and returns the best with their numbers.
func (b *batch) choose(trials int, grid func(g, trial int) (step, offset float32)) (best grids, chosen [8]int) {
	var r residuals
	least := infinite
	for trial := range trials {
		for g := range 8 {
			step, offset := grid(g, trial)
			best.set(g, step, offset)
		}
		b.round(&r, &best)
		for g, loss := range r.wee {
			if loss < least[g] {
				chosen[g], least[g] = trial, loss
			}
		}
	}
	for g, trial := range chosen {
		step, offset := grid(g, trial)
		best.set(g, step, offset)
	}
	return best, chosen
}

// chooseAffine tries each group's step and offset rounded down and up to multiples of d and dmin, of at most limit.
func (b *batch) chooseAffine(steps, offsets *lanes, d, dmin float32, limit int32) (best grids, scales, mins [8]uint8) {
	for g := range 8 {
		scales[g] = uint8(floorWithin(steps[g]*reciprocal(d), limit-1))
		mins[g] = uint8(floorWithin(offsets[g]*reciprocal(dmin), limit-1))
	}
	best, chosen := b.choose(4, func(g, trial int) (step, offset float32) {
		return d * float32(int(scales[g])+trial&1), dmin * float32(int(mins[g])+trial>>1)
	})
	for g, trial := range chosen {
		scales[g] += uint8(trial & 1)
		mins[g] += uint8(trial >> 1)
	}
	return best, scales, mins
}

// candidates are, for each group, factors of one sign and growing magnitude, within -limit..limit-1.
type candidates struct {
	sign, first [8]int32
	limit       int32
}

func (c *candidates) factor(g, trial int) int32 {
	return min(max(c.sign[g]*(c.first[g]+int32(trial)), -c.limit), c.limit-1)
}

// around returns candidates that start so many below the factor of d that puts a group's largest element on a level.
func (b *batch) around(d, level float32, below, limit int32) candidates {
	c := candidates{limit: limit}
	for g := range 8 {
		peak := b.high[g]
		if -b.low[g] > peak {
			peak = b.low[g]
		}
		ideal := peak / level * reciprocal(d)
		c.sign[g], c.first[g] = 1, max(floorWithin(abs(ideal), limit)-below, 0)
		if ideal < 0 {
			c.sign[g] = -1
		}
	}
	return c
}

// chooseCentered is for levels that are centred on zero. It tries eight factors around the one that puts a group's
// largest element on the lowest level, which has no positive twin.
func (b *batch) chooseCentered(d float32, below, limit int32) (best grids, factors [8]int32) {
	zero := float32(b.top+1) / 2
	tried := b.around(d, -zero, below, limit)
	best, chosen := b.choose(8, func(g, trial int) (step, offset float32) {
		step = d * float32(tried.factor(g, trial))
		return step, zero * step
	})
	for g, trial := range chosen {
		factors[g] = tried.factor(g, trial)
	}
	return best, factors
}
