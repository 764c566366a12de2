// Command quant generates the AVX2 twins of package quant's codecs. They take the same steps in the same order, and
// fuse no multiply with an add, so that the two give the same bits.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func main() {
	decoder("F16", decodeF16)
	decoder("BF16", decodeBF16)
	encoder("F16", 32, 64, encodeF16)
	encoder("BF16", 32, 64, encodeBF16)
	encoder("Q80", 32, 34, encodeQ80)
	encoder("Q40", 32, 18, func(block, src Mem) { encodeCentered(block, src, 8) })
	encoder("Q50", 32, 22, func(block, src Mem) { encodeCentered(block, src, 16) })
	encoder("Q41", 32, 20, func(block, src Mem) { encodeShifted(block, src, 15) })
	encoder("Q51", 32, 24, func(block, src Mem) { encodeShifted(block, src, 31) })
	encoder("Q4K", 256, 144, func(block, src Mem) { encodeAffine(block, src, 15) })
	encoder("Q5K", 256, 176, func(block, src Mem) { encodeAffine(block, src, 31) })
	encoder("Q6K", 256, 210, encodeQ6K)
	Generate()
}

// decoder writes a function that widens 16-bit floats, 32 at a time.
func decoder(name string, decode func(dst, src Mem)) {
	TEXT("decode"+name+"AVX2", NOSPLIT, "func(dst []float32, src []byte)")
	eachBlock("dst", 32, 4*32, 2*32, decode)
}

// encoder writes a function that turns each length elements into size bytes.
func encoder(name string, length, size int, encode func(block, src Mem)) {
	TEXT("encode"+name+"AVX2", 0, "func(dst []byte, src []float32)")
	eachBlock("src", length, size, 4*length, encode)
}

// eachBlock loops over the parameter named floats, which must hold at least one block.
func eachBlock(floats string, length, dstBytes, srcBytes int, body func(dst, src Mem)) {
	Pragma("noescape")
	dst, src := Mem{Base: Load(Param("dst").Base(), GP64())}, Mem{Base: Load(Param("src").Base(), GP64())}
	left := Load(Param(floats).Len(), GP64())
	Label("block")
	body(dst, src)
	ADDQ(U32(dstBytes), dst.Base)
	ADDQ(U32(srcBytes), src.Base)
	SUBQ(U32(length), left)
	JG(LabelRef("block"))
	VZEROUPPER()
	RET()
}
