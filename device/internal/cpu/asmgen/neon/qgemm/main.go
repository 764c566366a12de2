// Command qgemm generates the NEON kernels of package qgemm, which describes the layouts that they read.
package main

import . "github.com/wick/wick/device/internal/cpu/asmgen/neon"

// The fields of a qgemm.Block.
const (
	blockScale    = 32
	blockSum      = 36
	blockBiases   = 40
	blockFirstSum = 60
	blockSize     = 64
)

type format struct {
	name     string
	bits     int
	factors  int  // a row's bytes before each block's planes. A unit that has any is eight blocks
	split    bool // each half of a block has its own factor
	exponent bool // the scale is a power of two, in one byte
	minimum  bool
	table    []uint32 // the signed bytes that the stored values index, if any
	biases   []int    // for each part of a block that has its own scale, the bias that cancels the constant in its values
}

var (
	iq4Table = []uint32{0xbfad9881, 0xf6eaddcf, 0x26190d01, 0x71594535} // quant.IQ4NLValues
	fp4Table = []uint32{0x03020100, 0x0c080604, 0xfdfeff00, 0xf4f8fafc} // quant.FP4Values
	q3Table  = []uint32{0xfffefdfc, 0x03020100, 0, 0}                   // -4 to 3, for which a Block has no bias
)

func main() {
	for _, f := range []format{
		{name: "Q80", bits: 8},
		{name: "IQ4NL", bits: 4, table: iq4Table},
		{name: "MXFP4", bits: 4, table: fp4Table, exponent: true},
		{name: "Q40", bits: 4, biases: []int{1}},
		{name: "Q50", bits: 5, biases: []int{2}},
		{name: "Q41", bits: 4, minimum: true},
		{name: "Q51", bits: 5, minimum: true},
		{name: "Q4K", bits: 4, factors: 2, minimum: true},
		{name: "Q5K", bits: 5, factors: 2, minimum: true},
		{name: "Q2K", bits: 2, factors: 2, split: true, minimum: true},
		{name: "Q3K", bits: 3, factors: 2, split: true, table: q3Table},
		{name: "Q6K", bits: 6, factors: 2, split: true, biases: []int{3, 4}},
		{name: "IQ4XS", bits: 4, factors: 1, table: iq4Table},
	} {
		Function("multiply"+f.name, "(sums *float32, x *int8, tokens int, w *byte, stride, groups, units int)", f.multiply)
	}
	Function("quantizeRow", "(dst *int8, gap int, x *float32, blocks int)", quantizeRow)
	Generate()
}
