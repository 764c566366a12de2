package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// pairs are two bfloat16 numbers in the place of each float, in both operands. Their kernels are those of f32 with
// another multiplication.
var pairs = element{"Pairs", f32.size, f32.widen}

// multiplyAdd adds the products of a and b to sum.
func (e element) multiplyAdd(a, b, sum VecPhysical) {
	if e.name == pairs.name {
		dotPairs(a, b, sum)
	} else {
		VFMADD231PS(a, b, sum)
	}
}

// dotPairs emits VDPBF16PS, which Go's assembler lacks, as a macro that takes the registers and the encoding. The file
// that includes the kernels defines it, and may use Z30.
func dotPairs(a, b, sum VecPhysical) {
	if a == Z30 || b == Z30 || sum == Z30 {
		panic("Z30 belongs to the macro")
	}
	rm, v, reg := uint32(a.PhysicalIndex()), uint32(b.PhysicalIndex()), uint32(sum.PhysicalIndex())
	extension := ^reg&8<<4 | ^rm&24<<2 | ^reg&16 | 2 // the inverted high bits of two registers, and the map 0F38
	operand := ^v&15<<3 | 1<<2 | 2                   // the third register, and the prefix F3
	length := 2<<5 | ^v&16>>1                        // 512 bits, and the third register's high bit
	prefix := 0x62 | extension<<8 | operand<<16 | length<<24
	opcode := 0x52 | (0xc0|reg&7<<3|rm&7)<<8
	call := fmt.Sprintf("VDPBF16PS(%s, %s, %s, $%#x, $%#x)", a.Asm(), b.Asm(), sum.Asm(), prefix, opcode)
	Instruction(&ir.Instruction{Opcode: call})
}

// roundPairs emits the rounding of a multiple of sixteen floats. Its instruction is a macro too, from Z0 to Y0.
func roundPairs() {
	TEXT("roundPairs", NOSPLIT, "func(dst, x *float32, n int)")
	Pragma("noescape")
	dst, x := param("dst"), param("x")
	repeat("loop", param("n"), lanes, func() {
		VMOVUPS(Mem{Base: x}, Z0)
		Instruction(&ir.Instruction{Opcode: "VCVTNEPS2BF16"})
		VMOVUPS(Y0, Mem{Base: dst})
		ADDQ(U8(4*lanes), x)
		ADDQ(U8(2*lanes), dst)
	})
	VZEROUPPER()
	RET()
}
