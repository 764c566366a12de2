package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// quantizeRow emits the rounding of a row of activations to Blocks that lie gap Blocks apart.
func quantizeRow(wide bool) {
	name := "quantizeRow"
	if wide {
		name += "AVX512"
	}
	TEXT(name, NOSPLIT, "func(dst *int8, gap int, x *float32, blocks int)")
	Pragma("noescape")
	dst, gap, x := param("dst"), param("gap"), param("x")
	IMUL3Q(U8(blockSize), gap, gap)
	v := []VecPhysical{Y0, Y1, Y2, Y3}
	peak, inverse, t, u, limit, order := Y4, Y5, Y6, Y7, Y8, Y9
	VMOVUPS(constant(math.Float32bits(127)), limit)
	VMOVDQU(constant(0, 4, 1, 5, 2, 6, 3, 7), order) // undoes the way that packing interleaves a register's halves

	times("block", param("blocks"), func() {
		VPXOR(peak, peak, peak)
		for i := range v {
			VMOVUPS(Mem{Base: x, Disp: 32 * i}, v[i])
		}
		VHADDPS(v[1], v[0], t)
		VHADDPS(v[3], v[2], u)
		for _, candidates := range append(v, t, u) {
			VPAND(constant(math.MaxInt32), candidates, inverse)
			VPMAXSD(inverse, peak, peak)
		}
		VPERM2I128(U8(1), peak, peak, t)
		VPMAXSD(t, peak, peak)
		for _, swap := range []U8{0b01_00_11_10, 0b10_11_00_01} {
			VPSHUFD(swap, peak, t)
			VPMAXSD(t, peak, peak)
		}
		VMAXPS(constant(math.Float32bits(1e-30)), peak, inverse)
		VDIVPS(inverse, limit, inverse)
		VDIVSS(limit.AsX(), peak.AsX(), peak.AsX())
		VMOVSS(peak.AsX(), Mem{Base: dst, Disp: blockScale})
		for i := range v {
			VMULPS(inverse, v[i], v[i])
			VCVTPS2DQ(v[i], v[i])
		}

		VPADDD(v[1], v[0], t)
		VPADDD(v[3], v[2], u)
		VPHADDD(u, t, t)
		VEXTRACTI128(U8(1), t, u.AsX())
		VPADDD(u.AsX(), t.AsX(), t.AsX())
		VPHADDD(t.AsX(), t.AsX(), t.AsX()) // the sums of the two halves
		VPMULLD(constant(1<<32-32), t.AsX(), u.AsX())
		VCVTDQ2PS(t.AsX(), inverse.AsX())
		VMULSS(peak.AsX(), inverse.AsX(), inverse.AsX())
		VMOVSS(inverse.AsX(), Mem{Base: dst, Disp: blockFirstSum})
		VPHADDD(t.AsX(), t.AsX(), t.AsX())
		VPMULLD(constant(1<<32-128, 1<<32-8, 1<<32-16, 0), t.AsX(), inverse.AsX())
		if wide {
			VPADDD(constant(math.Float32bits(rounder)), inverse.AsX(), inverse.AsX())
			VPADDD(constant(math.Float32bits(rounder)), u.AsX(), u.AsX())
		}
		VMOVDQU(inverse.AsX(), Mem{Base: dst, Disp: blockBiases})
		VMOVQ(u.AsX(), Mem{Base: dst, Disp: blockBiases + 12})
		VCVTDQ2PS(t.AsX(), t.AsX())
		VMULSS(peak.AsX(), t.AsX(), t.AsX())
		VMOVSS(t.AsX(), Mem{Base: dst, Disp: blockSum})

		VPACKSSDW(v[1], v[0], t)
		VPACKSSDW(v[3], v[2], u)
		VPACKSSWB(u, t, t)
		VPERMD(t, order, t)
		VMOVDQU(t, Mem{Base: dst})
		ADDQ(U32(128), x)
		ADDQ(gap, dst)
	})
	VZEROUPPER()
	RET()
}
