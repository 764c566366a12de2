//go:build !neon

package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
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
					build.VMOVUPS(pack(value{x}), at.address(dst, i, 2))
				}
			})
		})
	}
	narrow("narrowF16", func(x value) operand.Op {
		packed := newHalfVector()
		build.VCVTPS2PH(operand.U8(0), x[0], packed) // to nearest, ties to even
		return packed
	})
	narrow("narrowBF16", func(x value) operand.Op {
		return packWords(toBF16(x)[0])
	})
}
