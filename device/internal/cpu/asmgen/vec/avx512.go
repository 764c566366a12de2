//go:build avx512

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const suffix, lanes = "AVX512", 16

var newVector, newHalfVector, roundVector = build.ZMM, build.YMM, build.VRNDSCALEPS

var constants = map[uint32]operand.Mem{}

// bits returns a constant with the same bits in every lane. There are registers to spare, so it takes one.
func bits(b uint32) value {
	if _, ok := constants[b]; !ok {
		constants[b] = build.ConstData(fmt.Sprintf("constant%d", len(constants)), operand.U32(b))
	}
	return compute(1, func(_ int, dst operand.Op) { build.VBROADCASTSS(constants[b], dst) })
}

func comparison(predicate uint8) func(a, b value) value {
	return binary(func(ops ...operand.Op) {
		holds := build.K()
		build.VCMPPS(operand.U8(predicate), ops[0], ops[1], holds)
		build.VPMOVM2D(holds, ops[2])
	})
}

// choose returns a where the mask's sign bit is set, and b elsewhere.
func choose(mask, a, b value) value {
	return compute(len(mask), func(i int, dst operand.Op) {
		signs := build.K()
		build.VPMOVD2M(mask[i], signs)
		build.VBLENDMPS(a.at(i), b.at(i), signs, dst)
	})
}

// firstLanes returns a mask of count lanes, for maskedLoad, maskedStore and blend.
func firstLanes(count reg.Register) operand.Op {
	low, mask := build.GP64(), build.K()
	build.XORQ(low, low)
	build.BTSQ(count, low)
	build.DECQ(low)
	build.KMOVQ(low, mask)
	return mask
}

var maskedLoad = build.VMOVUPS_Z

func maskedStore(from, mask, to operand.Op) { build.VMOVUPS(from, mask, to) }

func blend(mask operand.Op, a, b value) value {
	return compute(1, func(_ int, dst operand.Op) { build.VBLENDMPS(a[0], b[0], mask, dst) })
}

// packWords returns the low 16 bits of each lane.
func packWords(v operand.Op) operand.Op {
	packed := build.YMM()
	build.VPMOVDW(v, packed)
	return packed
}

// storeBools stores lanes that are 0 or 1 as bytes.
func (c cursor) storeBools(base reg.Register, v value) {
	for i := range v {
		build.VPMOVDB(v[i], c.address(base, i, 1))
	}
}

// transposeKernel emits nothing: memory limits a transposition, so AVX2's serves.
func transposeKernel() {}
