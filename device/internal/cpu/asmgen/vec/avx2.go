//go:build !neon && !avx512

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const suffix, lanes = "AVX2", 8

var newVector, newHalfVector, roundVector = build.YMM, build.XMM, build.VROUNDPS

var constants = map[[8]uint32]operand.Mem{}

func table(lanes [8]uint32) value {
	if _, ok := constants[lanes]; !ok {
		constants[lanes] = build.GLOBL(fmt.Sprintf("constant%d", len(constants)), build.RODATA|build.NOPTR)
		for i := 0; i < 8; i += 2 {
			build.DATA(4*i, operand.U64(uint64(lanes[i+1])<<32|uint64(lanes[i])))
		}
	}
	return value{constants[lanes]}
}

// bits returns a constant with the same bits in every lane.
func bits(b uint32) value { return table([8]uint32{b, b, b, b, b, b, b, b}) }

func comparison(predicate uint8) func(a, b value) value {
	return binary(build.VCMPPS, operand.U8(predicate))
}

// choose returns a where the mask's sign bit is set, and b elsewhere.
func choose(mask, a, b value) value {
	return compute(len(mask), func(i int, dst operand.Op) { build.VBLENDVPS(mask[i], a.at(i), b.register(i), dst) })
}

// firstLanes returns a mask of count lanes, for maskedLoad, maskedStore and blend.
func firstLanes(count reg.Register) operand.Op {
	low, mask := build.XMM(), build.YMM()
	build.VMOVQ(count, low)
	build.VPBROADCASTD(low, mask)
	build.VPCMPGTD(table([8]uint32{0, 1, 2, 3, 4, 5, 6, 7})[0], mask, mask)
	return mask
}

var maskedLoad, maskedStore = build.VMASKMOVPS, build.VMASKMOVPS

func blend(mask operand.Op, a, b value) value { return choose(value{mask}, a, b) }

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
