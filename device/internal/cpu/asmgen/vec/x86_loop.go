//go:build !neon

package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var generate = build.Generate

// function emits a function whose body may use the upper halves of the vector registers.
func function(name, signature string, body func()) {
	build.TEXT(name+suffix, build.NOSPLIT, "func"+signature)
	build.Pragma("noescape")
	body()
	build.VZEROUPPER()
	build.RET()
}

// slice returns the address of a parameter's first element.
func slice(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

// pointer is slice for a parameter that is only the address.
func pointer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// scalar returns a float32 parameter in every lane.
func scalar(name string) value {
	parameter, err := build.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return compute(1, func(_ int, dst operand.Op) { build.VBROADCASTSS(parameter.Addr, dst) })
}

// vectorAt returns one of the vectors at an address.
func vectorAt(base reg.Register, i int) value {
	return compute(1, func(_ int, dst operand.Op) { build.VMOVUPS(operand.Mem{Base: base, Disp: 4 * lanes * i}, dst) })
}

// A cursor is the place that a loop has reached in all of its slices.
type cursor struct {
	index   reg.Register
	vectors int
	mask    operand.Op // in the last, partial vector: the lanes that are inside the slices
}

// address returns where vector i is in a slice of elements of the given size.
func (c cursor) address(base reg.Register, i, size int) operand.Mem {
	return operand.Mem{Base: base, Index: c.index, Scale: uint8(size), Disp: lanes * size * i}
}

func (c cursor) load(base reg.Register) value {
	return compute(c.vectors, func(i int, dst operand.Op) {
		if c.mask == nil {
			build.VMOVUPS(c.address(base, i, 4), dst)
		} else {
			maskedLoad(c.address(base, i, 4), c.mask, dst)
		}
	})
}

func (c cursor) store(base reg.Register, v value) {
	for i := range v {
		if c.mask == nil {
			build.VMOVUPS(v[i], c.address(base, i, 4))
		} else {
			maskedStore(v[i], c.mask, c.address(base, i, 4))
		}
	}
}

// wholeVectors emits a loop over the whole vectors of the named slice, taking several at a time while it can.
// It returns the index of the first element that is left over, and how many are.
func wholeVectors(name string, unroll int, body func(at cursor)) (index, left reg.GPVirtual) {
	index, left = build.GP64(), build.GP64()
	build.Load(build.Param(name).Len(), left)
	build.XORQ(index, index)
	loop := func(label string, vectors int) {
		step := operand.U8(lanes * vectors)
		build.JMP(operand.LabelRef(label + "Check"))
		build.Label(label)
		body(cursor{index: index, vectors: vectors})
		build.ADDQ(step, index)
		build.SUBQ(step, left)
		build.Label(label + "Check")
		build.CMPQ(left, step)
		build.JGE(operand.LabelRef(label))
	}
	if unroll > 1 {
		loop("several", unroll)
	}
	loop("single", 1)
	return index, left
}

// allElements is wholeVectors followed by a masked vector for the rest, so that those get the same arithmetic.
func allElements(name string, unroll int, body func(at cursor)) {
	index, left := wholeVectors(name, unroll, body)
	build.TESTQ(left, left)
	build.JZ(operand.LabelRef("done"))
	body(cursor{index: index, vectors: 1, mask: firstLanes(left)})
	build.Label("done")
}

// An accumulator folds the vectors of a loop into the function's result.
type accumulator struct {
	total, identity value
	combine         func(a, b value) value
}

func newAccumulator(identity float64, combine func(a, b value) value) accumulator {
	return accumulator{value{k(identity).copy(0)}, k(identity), combine}
}

// fold combines the vectors in pairs first, so that the loop waits for only one operation on the total.
func (a accumulator) fold(at cursor, v value) {
	if at.mask != nil {
		v = blend(at.mask, v, a.identity)
	}
	for len(v) > 1 {
		v = a.combine(v[:len(v)/2], v[len(v)/2:])
	}
	build.VMOVAPS(a.combine(a.total, v)[0], a.total[0])
}

func (a accumulator) finish() {
	v := a.total
	if lanes == 16 {
		v = a.combine(v, binary(build.VSHUFF32X4, operand.U8(0b01001110))(v, v))
	}
	v = a.combine(v, withImmediate(build.VPERMPD, v, 0b01001110))
	v = a.combine(v, withImmediate(build.VPERMILPS, v, 0b01001110))
	v = a.combine(v, withImmediate(build.VPERMILPS, v, 0b10110001))
	result, err := build.ReturnIndex(0).Resolve()
	if err != nil {
		panic(err)
	}
	build.VMOVSS(v[0].(reg.VecVirtual).AsX(), result.Addr)
}
