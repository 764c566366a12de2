package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// single emits the product of one token with consecutive groups, for AVX-512 with VNNI. It rounds as multiply does, in
// two thirds of the instructions, and reads the weights as one rising stream, which AMD's processors prefetch best
// unaided. It has no registers for two minima.
func (f format) single() {
	TEXT("single"+f.name, NOSPLIT, "func(c *float32, x *int8, w *byte, groups, units int)")
	Pragma("noescape")
	c, w, rows := param("c"), param("w"), avx512{}.groupRows()
	sums := []VecPhysical{sumOfX, start}
	if f.bits < 8 {
		VPBROADCASTD(eachByte(f.mask()), lowBits)
	}
	if f.plainNibbles() {
		VPBROADCASTD(eachByte(0xf0), highBits)
	}
	times("group", param("groups"), func() {
		x := param("x")
		for _, sum := range sums {
			VPXORD(sum, sum, sum)
		}
		block := func() {
			PREFETCHT1(Mem{Base: w, Disp: pageAhead})
			f.singleBlock(sums, Mem{Base: w}, Mem{Base: x})
			ADDQ(U32((f.factors()+4*f.bits)*rows), w)
			ADDQ(U32(blockSize), x)
		}
		times("unit", param("units"), func() {
			for i, v := range vectors {
				f.loadHeader(Mem{Base: w}, i, v.header(f))
			}
			ADDQ(U32(f.header()*rows), w)
			if f.blocks == 1 {
				block()
			} else {
				times("block", U32(f.blocks), block)
			}
		})
		for i, sum := range sums {
			VMOVUPS(sum, Mem{Base: c, Disp: 64 * i})
		}
		ADDQ(U32(4*rows), c)
	})
	VZEROUPPER()
	RET()
}

// pageAhead is where one line of each block is prefetched, so that the next page's address is translated in time.
const pageAhead = 4096

// highBits is free in a format with plainNibbles.
var highBits = vectors[0].words[7]

// plainNibbles reports whether the values are the planes' halves of bytes. The high ones then need no shift, since their
// total can be shifted instead.
func (f format) plainNibbles() bool { return f.bits == 4 && f.table == nil }

// header returns the registers in which single keeps a unit's scale and minimum.
func (v lane16) header(f format) []VecPhysical {
	if f.factors() == 0 {
		return v.scales
	}
	return v.offsets
}

func (f format) singleBlock(sums []VecPhysical, block, x Mem) {
	for i, v := range vectors {
		f.applyFactors(block.Offset(16*i), block.Offset(16*i+32), v.header(f), v.scales, spare)
	}
	f.singleTotals(block.Offset(f.factors()*avx512{}.groupRows()), x)
	for i, v := range vectors {
		for half, total := range v.totals[:f.halves()] {
			if f.minimum {
				VCVTDQ2PS(total, total)
			} else {
				VSUBPS_BCST(constant(math.Float32bits(rounder)), total, total)
			}
			VMULPS(v.scales[half], total, total)
		}
		if f.split {
			VADDPS(v.totals[1], v.totals[0], v.totals[0])
		}
		VFMADD231PS_BCST(x.Offset(blockScale), v.totals[0], sums[i])
		if f.minimum && f.blocks > 1 {
			VFNMADD231PS_BCST(x.Offset(blockSum), v.scales[1], sums[i])
		} else if f.minimum {
			VFMADD231PS_BCST(x.Offset(blockSum), v.scales[1], sums[i])
		}
	}
}

// singleTotals sums each half of a block on its own, which halves the chain of dependent instructions.
func (f format) singleTotals(planes, x Mem) {
	for _, v := range vectors {
		for half, total := range v.totals {
			if f.minimum || half >= f.halves() {
				VPXORD(total, total, total)
			} else {
				VPBROADCASTD(x.Offset(f.bias(half)), total)
			}
		}
	}
	if !f.plainNibbles() {
		f.decodeValues(planes)
	}
	for step := range 4 {
		for half, bits := range []VecPhysical{lowBits, highBits} {
			word := 4*half + step
			VPBROADCASTD(x.Offset(4*word), spare)
			for i, v := range vectors {
				values := v.words[word]
				if f.plainNibbles() {
					values = v.words[0]
					VPANDD(planes.Offset(128*step+64*i), bits, values)
				}
				VPDPBUSD(spare, values, v.totals[half])
			}
		}
	}
	for _, v := range vectors {
		if f.plainNibbles() {
			VPSRAD(U8(4), v.totals[1], v.totals[1])
		}
		if !f.split {
			VPADDD(v.totals[1], v.totals[0], v.totals[0])
		}
	}
}
