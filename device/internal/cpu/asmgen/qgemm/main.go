// Command qgemm generates the kernels of package qgemm, which describes the layouts that they read: for AVX2, or with
// -avx512 for AVX-512; and with -vnni, for their dot products of bytes.
package main

import (
	"flag"
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The fields of a qgemm.Block.
const (
	blockScale    = 32
	blockSum      = 36
	blockBiases   = 40
	blockFirstSum = 60
	blockSize     = 64
)

func main() {
	wide := flag.Bool("avx512", false, "generate for AVX-512")
	vnni := flag.Bool("vnni", false, "use VPDPBUSD")
	flag.Parse()
	var set instructionSet = avx2{*vnni}
	var suffix string
	if *wide {
		set, suffix = avx512{*vnni}, "AVX512"
	}
	if *vnni {
		suffix += "VNNI"
	}
	for _, f := range []format{
		{name: "Q80", bits: 8, blocks: 1},
		{name: "IQ4NL", bits: 4, blocks: 1, table: iq4Table},
		{name: "MXFP4", bits: 4, blocks: 1, table: fp4Table, exponent: true},
		{name: "Q40", bits: 4, blocks: 1},
		{name: "Q50", bits: 5, blocks: 1},
		{name: "Q41", bits: 4, blocks: 1, minimum: true},
		{name: "Q51", bits: 5, blocks: 1, minimum: true},
		{name: "Q4K", bits: 4, blocks: 8, minimum: true},
		{name: "Q5K", bits: 5, blocks: 8, minimum: true},
		{name: "Q2K", bits: 2, blocks: 8, split: true, minimum: true},
		{name: "Q3K", bits: 3, blocks: 8, split: true, lift: 3},
		{name: "Q6K", bits: 6, blocks: 8, split: true},
		{name: "IQ4XS", bits: 4, blocks: 8, table: iq4Table},
	} {
		if f.multiply(set, suffix); suffix == "" {
			f.repack()
		}
		if *wide && *vnni && !f.twoMinima() {
			f.single()
		}
	}
	switch {
	case *vnni: // The rest is as without it.
	case *wide:
		quantizeRow(true)
		avx512{}.drain()
	default:
		quantizeRow(false)
	}
	Generate()
}

func param(name string) Register { return Load(Param(name), GP64()) }

// times runs body count times, where count is positive.
func times(name string, count Op, body func()) {
	left := GP64()
	MOVQ(count, left)
	Label(name)
	body()
	DECQ(left)
	JNZ(LabelRef(name))
}

var constants = map[string]Mem{}

// constant returns 32 bytes of memory that repeat the given words.
func constant(words ...uint32) Mem {
	name := "words_" + strings.ReplaceAll(strings.Trim(fmt.Sprintf("%08x", words), "[]"), " ", "_")
	if _, known := constants[name]; !known {
		constants[name] = GLOBL(name, RODATA|NOPTR)
		for i := range 8 {
			DATA(4*i, U32(words[i%len(words)]))
		}
	}
	return constants[name]
}

func eachByte(b uint32) Mem { return constant(b * 0x01010101) }
