package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func encodeAffine(block, src Mem, top int32) {
	groups := loadBatch(newFrame(), src, 32, top)
	steps, offsets := groups.fit()
	// quantise stores the unit of eight values, and returns it with each value's multiple, rounded down.
	quantise := func(to, values Mem) (unit, multiples Mem) {
		d := widen(putHalf(to, div(across(greater, values), floats(63))))
		return groups.keep(d), groups.keep(floorWithin(mul(values, reciprocal(d)), 62))
	}
	d, lowScales := quantise(block, steps)
	dmin, lowMins := quantise(block.Offset(2), offsets)
	scales := func(trial Op) VecVirtual { return addInt(and(trial, ints(1)), lowScales) }
	mins := func(trial Op) VecVirtual { return addInt(shiftRight(trial, 1), lowMins) }
	best, chosen := groups.choose(4, func(trial Op) grids {
		return newGrids(mul(toFloat(scales(trial)), d), mul(toFloat(mins(trial)), dmin))
	})
	putScalesK(block.Offset(4), scales(chosen), mins(chosen))

	if top == 15 {
		for g := 0; g < 8; g += 2 {
			store(block.Offset(16+16*g), or(best.run(src, g), shiftLeft(best.run(src, g+1), 4)))
		}
		return
	}
	var topBits Op = ints(0)
	for g := 0; g < 8; g += 2 {
		even, odd := best.run(src, g), best.run(src, g+1)
		store(block.Offset(48+16*g), nibbles(even, odd))
		topBits = or(or(highBits(even, g), highBits(odd, g+1)), topBits)
	}
	store(block.Offset(16), topBits)
}

// nibbles joins the low four bits of two vectors of bytes.
func nibbles(low, high Op) VecVirtual {
	return or(and(low, bytes(15)), shiftLeft(and(high, bytes(15)), 4))
}

// highBits moves the fifth and sixth bits of each byte to the given place.
func highBits(q Op, place int) VecVirtual {
	if place < 4 {
		return shiftRight(and(q, bytes(0x30)), 4-place)
	}
	return shiftLeft(and(q, bytes(0x30)), place-4)
}

func putScalesK(packed Mem, scales, mins VecVirtual) {
	withTopBits := func(v VecVirtual) VecVirtual { return or(v, highBits(upperHalf(v), 6)) }
	rest := upperHalf(nibbles(scales, mins))
	all := toBytes(toWords(withTopBits(scales), withTopBits(mins)), toWords(rest, rest)).AsX()
	VMOVQ(all, packed)
	VPEXTRD(U8(2), all, packed.Offset(8))
}

// extreme returns the first element of largest magnitude among 256.
func extreme(src Mem) VecVirtual {
	largest := inRegister(ints(0))
	loop(4*256, 4*32, func(i Register) { VPMAXSD(loadRun(src.Idx(i, 1)).each(abs).fold(maxInt), largest, largest) })
	largest = across(maxInt, largest)

	at := Mem{Base: GP64()}
	LEAQ(src.Offset(-4*32), at.Base)
	Label("find")
	ADDQ(U32(4*32), at.Base)
	matches := loadRun(at).matches(func(x Op) VecVirtual { return sameBits(abs(x), largest) })
	TESTL(matches.As32(), matches.As32())
	JZ(LabelRef("find"))
	return add(first(at, matches), floats(0)) // the sum turns -0 into 0
}

func encodeQ6K(block, src Mem) {
	f := newFrame()
	d := f.keep(widen(putHalf(block.Offset(208), div(extreme(src), floats(32*122)))))
	for side := range 2 {
		src := src.Offset(4 * 128 * side)
		groups := loadBatch(f, src, 16, 63)
		peak := where(below(groups.high, negate(groups.low)), groups.low, groups.high)
		ideal := mul(div(peak, floats(-32)), reciprocal(d))
		negative := f.keep(below(ideal, floats(0)))
		start := f.keep(maxInt(subInt(floorWithin(abs(ideal), 128), ints(1)), ints(0)))
		scales := func(trial Op) VecVirtual {
			signed := subInt(xor(addInt(trial, start), negative), negative)
			return minInt(maxInt(signed, ints(-128)), ints(127))
		}
		best, chosen := groups.choose(8, func(trial Op) grids {
			step := mul(toFloat(scales(trial)), d)
			return newGrids(step, mul(step, floats(32)))
		})
		unsigned := and(scales(chosen), ints(255))
		VMOVQ(run{unsigned, unsigned, unsigned, unsigned}.bytes().AsX(), block.Offset(192+8*side))

		var high Op = ints(0)
		for r := range 2 {
			near, far := best.run(src, r), best.run(src, r+2)
			store(block.Offset(64*side+32*r), nibbles(near, far))
			high = or(or(highBits(near, 2*r), highBits(far, 2*r+4)), high)
		}
		store(block.Offset(128+32*side), high)
	}
}
