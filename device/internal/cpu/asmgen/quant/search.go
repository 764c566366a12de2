package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A frame hands out aligned vectors on the stack, for what does not fit in registers.
type frame struct {
	base Mem
	used int
}

const frameVectors = 96

func newFrame() *frame {
	base := GP64()
	LEAQ(AllocLocal((frameVectors+1)*vector).Offset(vector-1), base)
	ANDQ(I8(-vector), base)
	return &frame{base: Mem{Base: base}}
}

func (f *frame) take(vectors int) Mem {
	if f.used += vectors; f.used > frameVectors {
		panic("the frame is too small")
	}
	return f.base.Offset((f.used - vectors) * vector)
}

func (f *frame) keep(a Op) Mem {
	at := f.take(1)
	store(at, a)
	return at
}

// grids gives each group the values step·q - offset.
type grids struct{ step, offset, inverse, shift Op }

func newGrids(step, offset Op) grids {
	inverse := reciprocal(step)
	return grids{step, offset, inverse, add(mul(offset, inverse), floats(0.5))}
}

// A batch is eight groups of n elements, a group in each lane.
type batch struct {
	*frame
	x, w, low, high, sumW Mem
	n                     int
	top                   int32
}

func loadBatch(f *frame, src Mem, n int, top int32) *batch {
	b := &batch{frame: f, x: f.take(n), w: f.take(n), n: n, top: top}
	loop(4*n, 16, func(i Register) { b.transposeFour(src.Idx(i, 1), b.x.Idx(i, 8)) })

	squares, magnitudes, low, high := inRegister(floats(0)), inRegister(floats(0)), inRegister(b.x), inRegister(b.x)
	b.each(func(x VecVirtual, _ Mem) {
		VADDPS(mul(x, x), squares, squares)
		VADDPS(abs(x), magnitudes, magnitudes)
		VMINPS(x, low, low)
		VMAXPS(x, high, high)
	})
	rms := sqrt(mul(squares, floats(1/float32(n))))
	b.each(func(x VecVirtual, w Mem) { store(w, add(rms, abs(x))) })
	b.low, b.high, b.sumW = f.keep(low), f.keep(high), f.keep(add(magnitudes, mul(rms, floats(float32(n)))))
	return b
}

// transposeFour turns four elements of each group into four vectors.
func (b *batch) transposeFour(src, dst Mem) {
	var rows [4]VecVirtual // groups g and g+4
	for g := range rows {
		rows[g] = YMM()
		VBROADCASTF128(src.Offset(4*b.n*g), rows[g])
		VINSERTF128(U8(1), src.Offset(4*b.n*(g+4)), rows[g], rows[g])
	}
	for i, interleave := range []func(a, b Op) VecVirtual{binary(VUNPCKLPS), binary(VUNPCKHPS)} {
		left, right := interleave(rows[0], rows[1]), interleave(rows[2], rows[3])
		store(dst.Offset(2*i*vector), binary(VUNPCKLPD)(left, right))
		store(dst.Offset((2*i+1)*vector), binary(VUNPCKHPD)(left, right))
	}
}

// each visits the elements and their weights in order.
func (b *batch) each(visit func(x VecVirtual, w Mem)) {
	const unrolled = 4
	x := GP64() // a plain pointer, since Intel's processors split an instruction that has an index in two
	LEAQ(b.x, x)
	loop(b.n, unrolled, func(Register) {
		for i := range unrolled {
			at := Mem{Base: x, Disp: i * vector}
			visit(inRegister(at), at.Offset(b.w.Disp-b.x.Disp))
		}
		ADDQ(U32(unrolled*vector), x)
	})
}

// round visits each element's level q and error e on its group's grid.
func (b *batch) round(on grids, visit func(q, e VecVirtual, w Mem)) {
	b.each(func(x VecVirtual, w Mem) {
		q := toFloat(floorWithin(add(mul(x, on.inverse), on.shift), b.top))
		visit(q, sub(add(x, on.offset), mul(q, on.step)), w)
	})
}

func newSum() VecVirtual { return inRegister(floats(0)) }

func accumulate(sum VecVirtual, term Op) { VADDPS(term, sum, sum) }

// overhangs is package quant's table of that name.
var overhangs = NewDataAddr(Symbol{Name: "·overhangs"}, 0)

const overhangCount = 9

func (b *batch) fit() (steps, offsets Mem) {
	steps, offsets = b.keep(floats(0)), b.keep(floats(0))
	least, table := b.keep(floats(math.MaxFloat32)), Mem{Base: GP64()}
	LEAQ(overhangs, table.Base)
	loop(overhangCount, 1, func(trial Register) {
		under, over := broadcast(table.Idx(trial, 8)), broadcast(table.Idx(trial, 8).Offset(4))
		perStep := div(floats(1), add(add(floats(float32(b.top)), under), over))
		low := lesser(b.low, floats(0))
		step := mul(sub(b.high, low), perStep)
		offset := greater(sub(negate(low), mul(under, step)), floats(0))

		wq, wqq, we, wqe, wee := newSum(), newSum(), newSum(), newSum(), newSum()
		b.round(newGrids(step, offset), func(q, e VecVirtual, w Mem) {
			weighted := mul(q, w)
			accumulate(wq, weighted)
			accumulate(wqq, mul(weighted, q))
			accumulate(wqe, mul(weighted, e))
			weighted = mul(e, w)
			accumulate(we, weighted)
			accumulate(wee, mul(weighted, e))
		})

		det := sub(mul(wqq, b.sumW), mul(wq, wq))
		solvable := below(mul(mul(floats(1e-4), b.sumW), wqq), det)
		slope := and(div(sub(mul(wqe, b.sumW), mul(wq, we)), det), solvable)
		lift := and(div(sub(mul(wqq, we), mul(wq, wqe)), det), solvable)
		negative := below(offset, lift)
		slope, lift = where(negative, div(wqe, wqq), slope), where(negative, floats(0), lift)
		loss := sub(sub(wee, mul(slope, wqe)), mul(lift, we))
		better := below(loss, least)
		store(steps, where(better, add(step, slope), steps))
		store(offsets, where(better, sub(offset, lift), offsets))
		store(least, where(better, loss, least))
	})
	return steps, offsets
}

// choose tries several grids for each group, and returns the best with their numbers.
func (b *batch) choose(trials int, grid func(trial Op) grids) (best levels, chosen Mem) {
	least, trial := b.keep(floats(math.MaxFloat32)), b.keep(ints(0))
	chosen = b.keep(ints(0))
	loop(trials, 1, func(Register) {
		loss := newSum()
		b.round(grid(trial), func(_, e VecVirtual, w Mem) { accumulate(loss, mul(mul(e, w), e)) })
		better := below(loss, least)
		store(chosen, where(better, trial, chosen))
		store(least, where(better, loss, least))
		store(trial, addInt(trial, ints(1)))
	})
	on := grid(chosen)
	return levels{b, b.keep(on.inverse), b.keep(on.shift)}, chosen
}

// levels rounds a batch's elements, as they lie in the source, to the grids that were chosen.
type levels struct {
	*batch
	inverse, shift Mem
}

// run returns the levels of the r-th 32 elements, a byte each.
func (l levels) run(src Mem, r int) VecVirtual {
	var scaled run
	for i := range scaled {
		element := 32*r + 8*i
		lane := element / l.n * 4
		scaled[i] = add(mul(broadcast(l.inverse.Offset(lane)), src.Offset(4*element)), broadcast(l.shift.Offset(lane)))
	}
	return scaled.codes(l.top)
}
