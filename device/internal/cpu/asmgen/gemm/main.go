// Command gemm generates the kernels of package gemm: for AVX2, with -avx512 for AVX-512, or with -bf16 for
// AVX-512 BF16.
package main

import (
	"flag"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// element is a type of weight, with the way to widen a vector's worth in memory to a register of floats.
type element struct {
	name  string
	size  int
	widen func(from Mem, to VecPhysical)
}

var (
	f32  = element{"F32", 4, func(from Mem, to VecPhysical) { VMOVUPS(from, to) }}
	f16  = element{"F16", 2, func(from Mem, to VecPhysical) { VCVTPH2PS(from, to) }}
	bf16 = element{"BF16", 2, func(from Mem, to VecPhysical) { VPMOVZXWD(from, to); VPSLLD(U8(16), to, to) }}
	i8   = element{"I8", 1, func(from Mem, to VecPhysical) { VPMOVSXBD(from, to); VCVTDQ2PS(to, to) }}
)

// The instruction set. The kernels need every register, so they assign them by hand.
var (
	suffix    string // of the kernels' names
	lanes     = 8
	registers = []VecPhysical{Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10, Y11, Y12, Y13, Y14, Y15}
)

func main() {
	wide := flag.Bool("avx512", false, "generate for AVX-512")
	paired := flag.Bool("bf16", false, "generate for AVX-512 BF16")
	flag.Parse()
	switch {
	case *paired:
		avx512([]element{pairs}, []element{pairs})
		roundPairs()
	case *wide:
		avx512([]element{f32, f16, i8}, []element{f32, f16, bf16})
	default:
		avx2()
	}
	Generate()
}

func avx512(tiled, dotted []element) {
	suffix, lanes = "AVX512", 16
	registers = []VecPhysical{
		Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10, Z11, Z12, Z13, Z14, Z15,
		Z16, Z17, Z18, Z19, Z20, Z21, Z22, Z23, Z24, Z25, Z26, Z27, Z28, Z29, Z30, Z31,
	}
	for _, e := range tiled {
		for rows := 1; rows <= 6; rows++ {
			for _, panels := range []int{4, 2, 1} {
				tile{e, rows, panels}.emit()
			}
		}
	}
	for _, e := range dotted {
		for tokens := 1; tokens <= 6; tokens++ {
			dot(e, tokens)
		}
	}
}

func avx2() {
	for _, e := range []element{f32, f16, i8} {
		for rows := 1; rows <= 6; rows++ {
			tile{e, rows, 1}.emit()
		}
		// Few rows take several panels, to keep enough sums in flight to hide the latency of an FMA.
		tile{e, 1, 4}.emit()
		tile{e, 2, 2}.emit()
		tile{e, 3, 2}.emit()
	}
	for _, e := range []element{f32, f16, bf16} {
		transpose(e)
		for tokens := 1; tokens <= 3; tokens++ {
			dot(e, tokens)
		}
	}
}

func param(name string) Register { return Load(Param(name), GP64()) }

// paramAddress returns a parameter where it lies, which spares a register.
func paramAddress(name string) Mem {
	resolved, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// rowsAt addresses up to six rows, stride bytes apart. It also returns the registers to advance along them.
func rowsAt(base, stride Register, count int) (rows []Mem, pointers []Register) {
	for len(rows) < count {
		if len(rows) > 0 {
			next := GP64()
			LEAQ(rows[len(rows)-1], next)
			ADDQ(stride, next)
			base = next
		}
		pointers = append(pointers, base)
		rows = append(rows, Mem{Base: base}, Mem{Base: base, Index: stride, Scale: 1}, Mem{Base: base, Index: stride, Scale: 2})
	}
	return rows[:count], pointers
}

func advance(pointers []Register, bytes int) {
	for _, p := range pointers {
		ADDQ(U32(bytes), p)
	}
}

// repeat runs body for as long as count, which it lowers by step each time, is at least step.
func repeat(name string, count Register, step int, body func()) {
	CMPQ(count, U8(step))
	JL(LabelRef(name + "_done"))
	Label(name)
	body()
	SUBQ(U8(step), count)
	CMPQ(count, U8(step))
	JGE(LabelRef(name))
	Label(name + "_done")
}

func zero(sums []VecPhysical) {
	for _, r := range sums {
		VXORPS(r, r, r)
	}
}
