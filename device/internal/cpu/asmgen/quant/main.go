// Command quant generates the AVX2 twin of package quant's roundPortable. It fuses no multiply with an add, so that
// the two give the same bits.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const vector = 32 // bytes

func main() {
	TEXT("roundAVX2", NOSPLIT, "func(sums, grids, x, w *float32, n int, top int32)")
	Pragma("noescape")
	at := func(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }
	out, grids, x, w, n := at("sums"), at("grids"), at("x"), at("w"), Load(Param("n"), GP64())
	wq, wqq, we, wqe, wee := Y0, Y1, Y2, Y3, Y4
	sums := []VecPhysical{wq, wqq, we, wqe, wee}
	step, offset, inverse, shift := grids, grids.Offset(vector), Y5, Y6
	zero, top, q, e, weighted, product := Y7, Y8, Y9, Y10, Y11, Y12
	for _, r := range append(sums, zero) {
		VPXOR(r, r, r)
	}
	VMOVUPS(grids.Offset(2*vector), inverse)
	VMOVUPS(grids.Offset(3*vector), shift)
	VMOVD(Load(Param("top"), GP32()), top.AsX())
	VPBROADCASTD(top.AsX(), top)
	accumulate := func(sum, a, b VecPhysical) {
		VMULPS(a, b, product)
		VADDPS(product, sum, sum)
	}

	Label("element")
	VMOVUPS(x, e)
	VMULPS(inverse, e, q)
	VADDPS(shift, q, q)
	VCVTTPS2DQ(q, q)
	VPMAXSD(zero, q, q)
	VPMINSD(top, q, q)
	VCVTDQ2PS(q, q)
	VADDPS(offset, e, e)
	VMULPS(step, q, product)
	VSUBPS(product, e, e)

	VMULPS(w, q, weighted)
	VADDPS(weighted, wq, wq)
	accumulate(wqq, weighted, q)
	accumulate(wqe, weighted, e)
	VMULPS(w, e, weighted)
	VADDPS(weighted, we, we)
	accumulate(wee, weighted, e)
	ADDQ(U8(vector), x.Base)
	ADDQ(U8(vector), w.Base)
	DECQ(n)
	JNZ(LabelRef("element"))

	for i, sum := range sums {
		VMOVUPS(sum, out.Offset(i*vector))
	}
	VZEROUPPER()
	RET()
	Generate()
}
