//go:build neon

package main

import (
	"slices"

	"github.com/wick/wick/device/internal/cpu/asmgen/neon"
)

var generate = neon.Generate

func function(name, signature string, body func()) { neon.Function(name+"NEON", signature, body) }

// slice returns the address of a parameter's first element. Loops advance it.
func slice(name string) neon.R { return neon.Base(name) }

// pointer is slice for a parameter that is only the address.
func pointer(name string) neon.R { return neon.Param(name) }

// scalar returns a float32 parameter in every lane.
func scalar(name string) value {
	v := neon.NewV()
	neon.Emit("FMOVS %s, F%d", neon.Arg(name), v)
	return value{{register: neon.DUP.Of(v)}}
}

// vectorAt returns one of the vectors at an address.
func vectorAt(base neon.R, i int) value { return value{{register: neon.Load(base.At(16*i), 16)}} }

// A cursor is one turn of a loop: some vectors of four elements, or one vector with a single element.
type cursor struct {
	vectors, lanes int
	used           *[]stream
}

// A stream is a slice that a loop goes through, with the size of its elements.
type stream struct {
	base neon.R
	size int
}

func (c cursor) read(from stream) value {
	*c.used = append(*c.used, from)
	bytes := c.lanes * from.size
	return compute(c.vectors, func(i int) neon.V { return neon.Load(from.base.At(i*bytes), bytes) })
}

func (c cursor) write(to stream, v value) {
	if !slices.Contains(*c.used, to) {
		*c.used = append(*c.used, to)
	}
	bytes := c.lanes * to.size
	for i := range v {
		neon.Store(to.base.At(i*bytes), bytes, v.at(i))
	}
}

func (c cursor) load(base neon.R) value     { return c.read(stream{base, 4}) }
func (c cursor) store(base neon.R, v value) { c.write(stream{base, 4}, v) }

// storeBools stores lanes that are 0 or 1 as bytes.
func (c cursor) storeBools(base neon.R, v value) {
	c.write(stream{base, 1}, unary(neon.XTNB)(unary(neon.XTN)(v)))
}

// loop emits turns of body while enough elements are left. A turn reads each slice at most once, before any write.
func loop(label string, left neon.R, vectors, lanes int, body func(at cursor)) {
	neon.Repeat(label, left, vectors*lanes, func() {
		var used []stream
		body(cursor{vectors, lanes, &used})
		for _, s := range used {
			neon.Advance(vectors*lanes*s.size, s.base)
		}
	})
}

// wholeVectors emits a loop over the whole vectors of the named slice, and returns how many elements are left over.
// With twice the registers of AVX2, it takes twice the vectors at a time.
func wholeVectors(name string, unroll int, body func(at cursor)) (left neon.R) {
	left = neon.Len(name)
	loop("several", left, 2*unroll, 4, body)
	loop("single", left, 1, 4, body)
	return left
}

// allElements is wholeVectors followed by a vector for each of the rest, so that those get the same arithmetic.
func allElements(name string, unroll int, body func(at cursor)) {
	loop("rest", wholeVectors(name, unroll, body), 1, 1, body)
}

// An accumulator folds the vectors of a loop into the function's result.
type accumulator struct {
	total, identity value
	combine         func(a, b value) value
}

func newAccumulator(identity float64, combine func(a, b value) value) accumulator {
	return accumulator{k(identity).loaded(), k(identity), combine}
}

// fold combines the vectors in pairs first, so that the loop waits for only one operation on the total.
func (a accumulator) fold(at cursor, v value) {
	if at.lanes == 1 {
		v = choose(value{{constant: new(neon.Constant(1<<31, 0, 0, 0))}}, v, a.identity)
	}
	for len(v) > 1 {
		v = a.combine(v[:len(v)/2], v[len(v)/2:])
	}
	neon.Move(a.total.at(0), a.combine(a.total, v).at(0))
}

func (a accumulator) finish() {
	v := a.combine(a.total, binary(neon.TRN2D)(a.total, a.total))
	v = a.combine(v, binary(neon.TRN2)(v, v))
	neon.Emit("FMOVS F%d, %s", v.at(0), neon.Arg("ret"))
}
