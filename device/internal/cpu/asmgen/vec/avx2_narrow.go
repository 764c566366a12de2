//go:build !neon

package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func halfKernels() {
	widen := func(name string, instruction func(...operand.Op), shift uint8) {
		function(name, "(dst []float32, src []uint16)", func() {
			dst, src := slice("dst"), slice("src")
			wholeVectors("dst", 4, func(at cursor) {
				v := compute(at.vectors, func(i int, to operand.Op) { instruction(at.address(src, i, 2), to) })
				if shift > 0 {
					v = shiftLeft(v, shift)
				}
				at.store(dst, v)
			})
		})
	}
	widen("widenF16", build.VCVTPH2PS, 0)
	widen("widenBF16", build.VPMOVZXWD, 16)

	narrow := func(name string, pack func(x value) operand.Op) {
		function(name, "(dst []uint16, src []float32)", func() {
			dst, src := slice("dst"), slice("src")
			wholeVectors("dst", 2, func(at cursor) {
				for i, x := range at.load(src) {
					build.VMOVDQU(pack(value{x}), at.address(dst, i, 2))
				}
			})
		})
	}
	narrow("narrowF16", func(x value) operand.Op {
		packed := build.XMM()
		build.VCVTPS2PH(operand.U8(0), x[0], packed) // to nearest, ties to even
		return packed
	})
	narrow("narrowBF16", func(x value) operand.Op {
		return packWords(toBF16(x)[0])
	})
}

// packWords returns the low 16 bits of eight lanes whose high bits are zero.
func packWords(v operand.Op) operand.Op {
	packed := build.XMM()
	build.VEXTRACTI128(operand.U8(1), v, packed)
	build.VPACKUSDW(packed, v.(reg.VecVirtual).AsX(), packed)
	return packed
}

// storeBools stores lanes that are 0 or 1 as bytes.
func (c cursor) storeBools(base reg.Register, v value) {
	for i := range v {
		packed := packWords(v[i])
		build.VPACKUSWB(packed, packed, packed)
		build.VMOVQ(packed, c.address(base, i, 1))
	}
}
