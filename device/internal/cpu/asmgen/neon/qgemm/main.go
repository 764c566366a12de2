// Command qgemm generates the NEON kernels of package qgemm, which describes the layouts that they read.
package main

import . "github.com/wick/wick/device/internal/cpu/asmgen/neon"

// The fields of a qgemm.Block.
const (
	blockScale  = 32
	blockSum    = 36
	blockBiases = 40
	blockSize   = 64
)

type format struct {
	name    string
	bits    int
	super   bool // a unit is eight blocks, each with its factors
	minimum bool
	table   bool  // the stored values index a table of signed bytes
	biases  []int // for each part of a block that has its own scale, the bias that cancels the constant in its values
}

func main() {
	for _, f := range []format{
		{name: "Q80", bits: 8},
		{name: "IQ4NL", bits: 4, table: true},
		{name: "Q40", bits: 4, biases: []int{1}},
		{name: "Q50", bits: 5, biases: []int{2}},
		{name: "Q41", bits: 4, minimum: true},
		{name: "Q51", bits: 5, minimum: true},
		{name: "Q4K", bits: 4, super: true, minimum: true},
		{name: "Q5K", bits: 5, super: true, minimum: true},
		{name: "Q6K", bits: 6, super: true, biases: []int{3, 4}},
	} {
		Function("multiply"+f.name, "(sums *float32, x *int8, tokens int, w *byte, stride, groups, units int)", f.multiply)
	}
	Function("quantizeRow", "(dst *int8, gap int, x *float32, blocks int)", quantizeRow)
	Generate()
}
