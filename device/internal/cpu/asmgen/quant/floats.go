package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// prefetch asks for the source well ahead, since the processor's own prefetcher stops at each of a mapped file's pages.
func prefetch(src Mem) { PREFETCHT1(src.Offset(4096)) }

func decodeF16(dst, src Mem) {
	prefetch(src)
	for i := range 4 {
		store(dst.Offset(i*vector), widen(src.Offset(i*vector/2)))
	}
}

func decodeBF16(dst, src Mem) {
	prefetch(src)
	for i := range 4 {
		store(dst.Offset(i*vector), shiftLeft(unary(VPMOVZXWD)(src.Offset(i*vector/2)), 16))
	}
}

func encodeF16(dst, src Mem) {
	for i, x := range loadRun(src) {
		VCVTPS2PH(U8(0), x, dst.Offset(i*vector/2))
	}
}

func encodeBF16(dst, src Mem) {
	narrow := func(x Op) Op {
		nearest := addInt(addInt(x, ints(0x7fff)), and(shiftRight(x, 16), ints(1)))
		return shiftRight(where(unordered(x, x), or(x, ints(1<<22)), nearest), 16)
	}
	x := loadRun(src)
	for i := range 2 {
		store(dst.Offset(i*vector), shuffleQuadwords(toUnsignedWords(narrow(x[2*i]), narrow(x[2*i+1])), 0b11_01_10_00))
	}
}
